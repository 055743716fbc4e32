// Answers one question a line about sizes, dtypes and strides, for tests/pytorch/test_types.py.

#include <iostream>
#include <sstream>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "engine/types/strides.h"

namespace reknit::engine {
namespace {

/// `srepr TEXT`
std::string answer_srepr(std::istream& question) {
  std::string text;
  std::getline(question >> std::ws, text);
  return to_srepr(Symbols().parse(text));
}

/// `promote DTYPE DTYPE`
std::string answer_promote(std::istream& question) {
  std::string a;
  std::string b;
  question >> a >> b;
  const std::optional<DType> result = promote(dtype_named(a).value(), dtype_named(b).value());
  return result ? fmt::format("{} {}", name_of(*result), element_size(*result)) : "refused";
}

/// `layout SIZE STRIDE SIZE STRIDE ...`
std::string answer_layout(std::istream& question) {
  std::vector<Size> sizes;
  std::vector<Size> strides;
  for (std::int64_t size = 0, stride = 0; question >> size >> stride;) {
    sizes.emplace_back(size);
    strides.emplace_back(stride);
  }
  const Type type{.sizes = sizes, .strides = strides};
  std::string answer = fmt::format(
      "{} {:d} {:d} {:d} {:d}", name_of(suggested_format(type).value()),
      proved(is_contiguous(type)), proved(is_contiguous(type, MemoryFormat::ChannelsLast)),
      proved(is_contiguous(type, MemoryFormat::ChannelsLast3d)), dense_order(type).has_value());
  for (const Size stride : contiguous_strides(sizes)) answer += " " + to_string(stride);
  return answer;
}

std::string answer_line(const std::string& line) {
  std::istringstream question(line);
  std::string topic;
  question >> topic;
  if (topic == "srepr") return answer_srepr(question);
  return topic == "promote" ? answer_promote(question) : answer_layout(question);
}

}  // namespace
}  // namespace reknit::engine

int main() try {
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << reknit::engine::answer_line(line) << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
