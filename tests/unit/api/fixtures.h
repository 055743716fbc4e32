#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include <doctest/doctest.h>

#include "reknit/reknit.h"

// These tests see only the public headers, as an embedder does.

namespace reknit::testing {

/// A directory that lasts as long as a test.
class Folder {
 public:
  Folder() {
    std::string pattern = std::filesystem::temp_directory_path() / "reknit-test-XXXXXX";
    REQUIRE(::mkdtemp(pattern.data()) != nullptr);
    path_ = pattern;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(std::string_view name) const { return path_ / name; }

  std::filesystem::path write(std::string_view name, std::string_view text) const {
    std::filesystem::create_directories((path_ / name).parent_path());
    std::ofstream(path_ / name) << text;
    return path_ / name;
  }

 private:
  std::filesystem::path path_;
};

constexpr const char* kNegations = R"(graph main(x: float32[4]):
    return relu(neg(neg(abs(abs(x)))))
)";

constexpr const char* kOwnRules = R"(# Two rules. They are for tests.

# The least rank. Others are left.
option rank = 1

# Negating twice changes nothing. Signs cancel.
rule two_negs:
    match:   y = neg(neg(x))
    where:   x.ndim >= rank
    rewrite: y = x

@approx
rule two_abs:
    match:   y = abs(inner := abs(_))
    rewrite: y = inner
)";

/// Just `kOwnRules`, as the set `own`.
inline Options own_rules() { return {.rule_texts = {{"own", kOwnRules}}, .only = {"own"}}; }

/// The message of the Error that `action` throws; empty if it throws none.
template <class Action>
doctest::String error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace reknit::testing
