// fuzzer --target=NAME CORPUS [libFuzzer's flags]

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <filesystem>

#include <fmt/format.h>

#include "engine/support/output_file.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"
#include "tests/support/files.h"

namespace reknit::fuzz {
namespace {

const Target* chosen = nullptr;
std::vector<std::string> seeds;

/// Chooses the target, and adds its seeds to the corpus if a directory is named.
void start(std::span<char*> arguments) {
  for (const Target& target : targets()) {
    if (arguments.size() > 2 && arguments[1] == fmt::format("--target={}", target.name))
      chosen = &target;
  }
  if (chosen == nullptr) {
    fmt::print(stderr,
               "usage: fuzzer --target=rules|graph|zip|archive CORPUS|INPUT [-flag=value...]\n");
    std::_Exit(2);
  }
  seeds = chosen->seeds();
  const std::filesystem::path corpus = arguments[2];
  if (!std::filesystem::is_directory(corpus)) return;
  for (std::size_t i = 0; i < seeds.size(); ++i) {
    engine::write_file(corpus / fmt::format("seed-{}", i), seeds[i]);
  }
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-non-const-parameter): libFuzzer's names.
extern "C" {

std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t room);

int LLVMFuzzerInitialize(int* argc, char*** argv) {
  start({*argv, static_cast<std::size_t>(*argc)});
  return 0;
}

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  chosen->run({data, size});
  return 0;
}

/// Takes turns with libFuzzer's own mutations, which know bytes and the values compared with them.
[[gnu::visibility("default")]] std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size,
                                                                   std::size_t room,
                                                                   unsigned seed) {
  if (seed % 3 == 0) return LLVMFuzzerMutate(data, size, room);
  return Mutator(seeds, seed).mutate({data, size}).copy(data, room);
}
}
// NOLINTEND(readability-identifier-naming, readability-non-const-parameter)

}  // namespace reknit::fuzz
