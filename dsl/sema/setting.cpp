
#include <fmt/format.h>

#include "dsl/ir/static_type.h"
#include "dsl/sema/module.h"
#include "dsl/syntax/parser.h"
#include "reknit/error.h"

namespace reknit::dsl {
namespace {

std::optional<engine::Datum> parse_literal(const std::string& text, engine::Arena& arena) {
  Diagnostics diagnostics;
  const syntax::File file =
      parse(std::make_shared<Source>("", "option value = " + text), diagnostics);
  if (diagnostics.error_count() != 0 || file.declarations.size() != 1) return std::nullopt;
  return constant_of(file.declarations[0].value, Module(), arena);
}

engine::Datum split_words(std::string_view text, engine::Arena& arena) {
  std::vector<engine::Datum> words;
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find_first_of(", ", start), text.size());
    if (end > start)
      words.push_back(engine::Datum::string(arena.copy(text.substr(start, end - start))));
    start = end + 1;
  }
  return engine::Datum::list(arena.copy<engine::Datum>(words));
}

}  // namespace

engine::Datum parse_setting(const std::string& name, const std::string& text,
                            const engine::Datum& default_value, engine::Arena& arena) {
  using engine::Datum;
  const StaticType expected = static_type_of(default_value);
  const std::optional<Datum> value = parse_literal(text, arena);
  if (value && (default_value.is_none() || overlap(static_type_of(*value), expected)))
    return *value;
  if (value && value->is(Datum::Kind::Int) && expected.is(StaticType::kFloat)) {
    return Datum::real(value->to_double());
  }
  if (expected.is(StaticType::kBool) && (text == "true" || text == "false")) {
    return Datum::boolean(text == "true");
  }
  if (expected.is(StaticType::kString)) return Datum::string(arena.copy(text));
  if (expected.is(StaticType::kList) && expected.item().is(StaticType::kString))
    return split_words(text, arena);
  const std::string wanted =
      default_value.is_none() ? "a literal, such as a number" : describe(expected);
  throw Error(fmt::format("the option {} must be {}, not `{}`", name, wanted, text));
}

}  // namespace reknit::dsl
