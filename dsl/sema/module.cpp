#include "dsl/sema/module.h"

#include "dsl/syntax/literals.h"

namespace reknit::dsl {
namespace {

using engine::Datum;

bool is_name(const syntax::Expr& expr, std::string_view name) {
  return expr.is(syntax::Expr::Kind::Name) && expr.text == name;
}

}  // namespace

std::optional<Datum> constant_of(const syntax::Expr& expr, const Module& module,
                                 engine::Arena& arena) {
  using enum syntax::Expr::Kind;
  switch (expr.kind) {
    case String: return Datum::string(arena.copy(expr.text));
    case Name: {
      const Entity* entity = module.find(expr.text);
      if (entity != nullptr && entity->is(syntax::Declaration::Kind::Option)) return entity->value;
      return constant_named(expr.text);
    }
    case Attribute: return is_name(expr[0], "torch") ? constant_named(expr.text) : std::nullopt;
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
  return literal_of(expr);
}

}  // namespace reknit::dsl
