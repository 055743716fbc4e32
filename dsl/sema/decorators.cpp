#include "dsl/sema/decorators.h"

#include <array>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "engine/support/spelling.h"

namespace reknit::dsl {
namespace {

constexpr auto kDecoratorNames = std::to_array<std::string_view>(
    {"approx", "cheaper", "finite", "leaves_core", "lowering", "once", "phase"});
/// For all the names but the last.
constexpr std::array kDecoratorFlags = {&Decorators::approx,   &Decorators::cheaper,
                                        &Decorators::finite,   &Decorators::leaves_core,
                                        &Decorators::lowering, &Decorators::once};

void apply_decorator(const syntax::Decorator& decorator, const Scope& scope, Decorators& to) {
  const auto& [name, argument] = decorator;
  const bool has_argument = !argument.is(syntax::Expr::Kind::Omitted);
  const engine::Datum value = scope.constant(argument).value_or(engine::Datum());
  const auto* found = std::ranges::find(kDecoratorNames, name.text);
  if (name.text == "limit") return scope.error(name.span, "`@limit` stands right above an option");
  if (found == kDecoratorNames.end()) {
    return scope.error(name.span,
                       fmt::format("unknown decorator `@{}`{}", name.text,
                                   engine::did_you_mean(name.text, kDecoratorNames)),
                       "unknown-name");
  }
  if (name.text == "phase") {
    if (value.is(engine::Datum::Kind::Int) && std::in_range<int>(value.as_int())) {
      to.phase = static_cast<int>(value.as_int());
      return;
    }
    return scope.error(has_argument ? argument.span : name.span,
                       "a phase is a small integer, as in `@phase(1)`");
  }

  to.*kDecoratorFlags.at(static_cast<std::size_t>(found - kDecoratorNames.begin())) = true;
  if (!has_argument) return;
  if (name.text != "approx")
    return scope.error(argument.span, fmt::format("`@{}` takes no argument", name.text));
  to.tolerance = value.is_number() ? value.to_double() : 0;
  if (!std::isfinite(to.tolerance) || to.tolerance <= 0)
    scope.error(argument.span, "a tolerance is a positive number, as in `@approx(1e-3)`");
}

}  // namespace

void decorate(std::span<const syntax::Decorator> written, const Scope& scope, Decorators& to) {
  for (const syntax::Decorator& decorator : written) apply_decorator(decorator, scope, to);
}

}  // namespace reknit::dsl
