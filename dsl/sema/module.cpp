#include "dsl/sema/module.h"

#include <limits>

namespace reknit::dsl {
namespace {

using engine::Datum;

std::optional<Datum> named_constant(std::string_view name) {
  if (name.size() < 3) return std::nullopt;  // Most variables, and no constant.
  if (name == "None") return Datum::none();
  if (name == "True" || name == "False") return Datum::boolean(name == "True");
  if (name == "inf") return Datum::real(std::numeric_limits<double>::infinity());
  if (name == "nan") return Datum::real(std::numeric_limits<double>::quiet_NaN());
  if (const auto dtype = engine::dtype_named(name)) return Datum::of(*dtype);
  if (const auto layout = engine::layout_named(name)) return Datum::of(*layout);
  if (const auto format = engine::memory_format_named(name)) return Datum::of(*format);
  return std::nullopt;
}

std::optional<Datum> signed_integer(std::uint64_t magnitude, bool negative) {
  const std::uint64_t most =
      std::uint64_t{std::numeric_limits<std::int64_t>::max()} + (negative ? 1 : 0);
  if (magnitude > most) return std::nullopt;
  return Datum::integer(static_cast<std::int64_t>(negative ? 0 - magnitude : magnitude));
}

bool is_name(const syntax::Expr& expr, std::string_view name) {
  return expr.is(syntax::Expr::Kind::Name) && expr.text == name;
}

}  // namespace

std::optional<Datum> constant_of(const syntax::Expr& expr, const Module& module,
                                 engine::Arena& arena) {
  using enum syntax::Expr::Kind;
  switch (expr.kind) {
    case Integer: return signed_integer(expr.integer, false);
    case Float: return Datum::real(expr.real);
    case String: return Datum::string(arena.copy(expr.text));
    case Name: {
      const Entity* entity = module.find(expr.text);
      if (entity != nullptr && entity->is(syntax::Declaration::Kind::Option)) return entity->value;
      return named_constant(expr.text);
    }
    case Attribute: return is_name(expr[0], "torch") ? named_constant(expr.text) : std::nullopt;
    case Unary: {
      if (expr.text != "-") return std::nullopt;
      if (expr[0].is(Integer)) return signed_integer(expr[0].integer, true);
      const std::optional<Datum> operand = constant_of(expr[0], module, arena);
      if (!operand || !operand->is(Datum::Kind::Float)) return std::nullopt;
      return Datum::real(-operand->as_float());
    }
    case Call: {
      if (expr.children.size() != 2 || !is_name(expr[0], "device") || !expr[1].is(String)) break;
      const auto device = engine::Device::of_any_backend(expr[1].text);
      return device ? std::optional(Datum::of(*device)) : std::nullopt;
    }
    case List:
    case Tuple: {
      std::vector<Datum> items;
      for (const syntax::Expr& child : expr.children) {
        const std::optional<Datum> item = constant_of(child, module, arena);
        if (!item) return std::nullopt;
        items.push_back(*item);
      }
      return Datum::list(arena.copy<Datum>(items));
    }
    default: break;
  }
  return std::nullopt;
}

}  // namespace reknit::dsl
