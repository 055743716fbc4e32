#include "tests/mutation/spoiled.h"

#include <algorithm>
#include <fstream>
#include <iterator>

#include <doctest/doctest.h>

#include "reknit/error.h"

namespace reknit::mutation {
namespace {

constexpr const char* kSurvivors = REKNIT_SOURCE_DIR "/tests/mutation/survivors";

/// Whether a rule has a part that is written within `span` of `source`. Helpers are inlined, so
/// their parts count.
class Dependence {
 public:
  Dependence(const dsl::Source& source, dsl::Span span) : source_(source), span_(span) {}

  bool of(const dsl::Rule& rule) const {
    bool found = of(rule.place) || of(rule.rewrite);
    dsl::for_each_constraint(rule.pattern, [&](const dsl::Constraint& constraint) {
      const auto* guard = constraint.as<dsl::Guard>();
      const auto* computed = constraint.as<dsl::ValueOf>();
      found = found || of(constraint.place) || (guard != nullptr && of(guard->condition)) ||
              (computed != nullptr && of(computed->value));
    });
    return found;
  }

 private:
  bool of(const dsl::Place& place) const {
    return place.source == &source_ && span_.begin <= place.span.begin &&
           place.span.begin < span_.end;
  }
  bool of(const dsl::Expr& expr) const {
    return of(expr.place) || std::ranges::any_of(expr.operands, [&](const dsl::Expr& operand) {
             return of(operand);
           });
  }

  const dsl::Source& source_;
  dsl::Span span_;
};

}  // namespace

std::optional<Spoiled> spoil(Files files, std::size_t position, const Mutant& mutant) {
  const auto source = std::make_shared<dsl::Source>(files[position].source->path(), mutant.text);
  files[position].source = source;
  // Loading is much of the work, and a file without imports depends on no other.
  Files affected;
  std::ranges::copy_if(files, std::back_inserter(affected), [&](const dsl::RuleFile& file) {
    return file.source == source || file.source->text().find("\nimport ") != std::string::npos;
  });
  Spoiled spoiled;
  spoiled.load = [=](const dsl::Settings& settings) -> std::shared_ptr<const dsl::Library> {
    auto library = dsl::load_rules(affected, files, settings);
    library->diagnostics.throw_if_errors();
    return library;
  };
  try {
    spoiled.library = spoiled.load({});
  } catch (const Error&) {
    return std::nullopt;
  }
  const Dependence dependence(*source, mutant.span);
  for (const dsl::Rule& rule : spoiled.library->rules) {
    if (!rule.decorators.lowering && dependence.of(rule)) spoiled.changed.push_back(&rule);
  }
  return spoiled;
}

std::set<std::string> survivors_in(const std::filesystem::path& list) {
  std::set<std::string> names;
  std::ifstream file(kSurvivors / list);
  bool has_reason = false;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("    ")) {
      CHECK_MESSAGE(has_reason, "there is no reason for", line);
      names.insert(line.substr(4));
    } else {
      has_reason = !line.empty() && !line.starts_with('#');
    }
  }
  return names;
}

std::set<std::string> listed_survivors() {
  std::set<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(kSurvivors))
    names.merge(survivors_in(entry.path()));
  return names;
}

}  // namespace reknit::mutation
