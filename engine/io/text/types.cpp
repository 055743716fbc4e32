#include "engine/io/text/types.h"

#include <algorithm>
#include <cctype>
#include <utility>

#include <fmt/format.h>

#include "dsl/syntax/parser.h"
#include "engine/support/spelling.h"
#include "engine/support/utf8.h"
#include "engine/types/strides.h"
#include "reknit/error.h"

namespace reknit::engine::text {
namespace {

struct ScalarName {
  Type::Kind kind;
  std::string_view name;
};

constexpr std::array kScalarNames = {ScalarName{Type::Kind::Int, "SymInt"},
                                     ScalarName{Type::Kind::Float, "SymFloat"},
                                     ScalarName{Type::Kind::Bool, "SymBool"}};

bool can_require_grad(DType dtype) {
  return category(dtype) == Category::Floating || category(dtype) == Category::Complex;
}

/// An expression without a symbol that is still not static, such as `1 / 2`, is no integer.
bool mentions_symbol(Size size) {
  if (size.is_static()) return false;
  const Term term = decompose(size);
  return term.kind == Term::Kind::Symbol || std::ranges::any_of(term.operands, mentions_symbol);
}

Mistake undeclared(const Expr& expr, std::string_view name) {
  return {expr.span, fmt::format("`{0}` is not a symbol; declare it with `symbol {0} = "
                                 "size(min=2)`, or in a body with `{0}: size(min=2)`",
                                 name)};
}

class TypeReader {
 public:
  TypeReader(const dsl::Source& source, Types& types) : source_(source), types_(types) {}

  const Type* type(const Expr& annotation, bool requires_grad) {
    if (annotation.is(Expr::Kind::Name) && annotation.text == "None") {
      return types_.intern({.kind = Type::Kind::None});
    }
    const bool has_options = annotation.is(Expr::Kind::Call);
    const Expr& head = has_options ? annotation[0] : annotation;
    if (!head.is(Expr::Kind::Subscript) || !head[0].is(Expr::Kind::Name)) {
      throw Mistake(annotation.span, "expected a type, such as `float32[4, 8]` or `SymInt[s0]`");
    }
    if (const std::optional<DType> dtype = dtype_named(head[0].text)) {
      const Type plain{.dtype = *dtype, .requires_grad = requires_grad && can_require_grad(*dtype)};
      return tensor(plain, head[1], has_options ? &annotation : nullptr);
    }
    const Type* other = non_tensor(head[0], head[1]);
    if (has_options) throw Mistake(annotation.span, "only a tensor type takes options");
    return other;
  }

 private:
  const Type* non_tensor(const Expr& name, const Expr& content) {
    if (name.text == "Opaque")
      return types_.intern({.kind = Type::Kind::Opaque, .text = read_string(content)});
    const auto* scalar = std::ranges::find(kScalarNames, name.text, &ScalarName::name);
    if (scalar != kScalarNames.end()) return types_.scalar(scalar->kind, size(content));
    constexpr auto kCommon = std::to_array<std::string_view>(
        {"float32", "float16", "bfloat16", "float64", "int64", "int32", "int8", "uint8", "bool",
         "SymInt", "SymFloat", "SymBool"});
    throw Mistake(name.span, fmt::format("there is no type `{}`{}", name.text,
                                         did_you_mean(name.text, kCommon)));
  }

  const Type* tensor(Type type, const Expr& shape, const Expr* options) {
    constexpr std::size_t kHighestRank = 64;
    const std::span<const Expr> written = items_of(shape, Expr::Kind::Tuple);
    if (written.size() > kHighestRank) {
      throw Mistake(shape.span, fmt::format("the limit on rank is {}", kHighestRank));
    }
    const Sizes sizes = extents(written);
    Sizes strides = contiguous_strides({sizes.data(), sizes.size()});
    type.sizes = {sizes.data(), sizes.size()};
    if (options != nullptr) apply_options(*options, type, strides);
    type.strides = {strides.data(), strides.size()};
    type.bytes();  // Throws if no tensor can be that large.
    return types_.intern(type);
  }

  void apply_options(const Expr& options, Type& type, Sizes& strides) {
    const auto [steps, offset, device, layout, requires_grad] =
        read_options(options, "strides", "offset", "device", "layout", "requires_grad");
    if (offset != nullptr) type.offset = extent(*offset);
    if (device != nullptr) type.device = read_device(*device);
    if (layout != nullptr) {
      const std::optional<Datum> named = read_literal(*layout);
      if (!named || !named->is(Datum::Kind::Layout)) {
        throw Mistake(layout->span, "expected a layout, such as `strided` or `sparse_coo`");
      }
      type.layout = named->as_layout();
    }
    if (requires_grad != nullptr) {
      type.requires_grad = read_boolean(*requires_grad);
      if (type.requires_grad && category(type.dtype) < Category::Floating) {
        throw Mistake(requires_grad->span, "a tensor of integers or booleans has no gradient");
      }
    }
    if (steps == nullptr) return;
    const bool has_none = steps->children.empty() && type.layout != Layout::Strided;
    if (!steps->is(Expr::Kind::List) || (steps->children.size() != type.rank() && !has_none)) {
      throw Mistake(steps->span, "expected a list with one stride for each dimension");
    }
    strides = extents(steps->children);
  }

  Sizes extents(std::span<const Expr> items) {
    Sizes sizes;
    for (const Expr& item : items) sizes.push_back(extent(item));
    return sizes;
  }

  Size extent(const Expr& expr) {
    const Size value = size(expr);
    if (value.is_static() ? value.value() < 0 : !mentions_symbol(value)) {
      throw Mistake(expr.span, "a size, a stride or an offset is a whole number, and not negative");
    }
    return value;
  }

  Size size(const Expr& expr) {
    if (expr.is(Expr::Kind::Integer)) return read_integer(expr);
    if (expr.is(Expr::Kind::Name)) {
      if (const std::optional<Size> symbol = types_.symbols().find(expr.text)) return *symbol;
    }
    check_symbols(expr);
    return expr.is(Expr::Kind::String) ? quoted_size(expr)
                                       : parse(expr, std::string(source_.text(expr.span)));
  }

  /// Quotes lift the limit on depth, but allow no name that could not stand outside them.
  Size quoted_size(const Expr& expr) {
    std::string word;
    for (const char c : expr.text + ' ') {
      if (std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_') {
        word += c;
      } else if (const std::string name = std::exchange(word, "");
                 dsl::is_reserved(name) && name != "True" && name != "False") {
        throw Mistake(expr.span, fmt::format("`{}` is a reserved word", name));
      }
    }
    const std::size_t known = types_.symbols().declared().size();
    const Size value = parse(expr, expr.text);
    if (const auto symbols = types_.symbols().declared(); symbols.size() > known) {
      throw undeclared(expr, symbols[known]->name);
    }
    return value;
  }

  Size parse(const Expr& expr, std::string written) {
    std::ranges::replace(written, '\n', ' ');
    try {
      return types_.symbols().parse(written);
    } catch (const Error& error) {
      throw Mistake(expr.span, error.what());
    }
  }

  /// `Symbols::parse` would take a misspelt name for a new symbol.
  void check_symbols(const Expr& expr) const {
    constexpr auto kConstants = std::to_array<std::string_view>(
        {"True", "False", "true", "false", "oo", "zoo", "int_oo", "nan", "pi"});
    if (expr.is(Expr::Kind::Name) && !types_.symbols().find(expr.text) &&
        std::ranges::count(kConstants, expr.text) == 0) {
      throw undeclared(expr, expr.text);
    }
    for (const Expr& part : expr.is(Expr::Kind::Call) ? arguments_of(expr) : expr.children) {
      check_symbols(part);
    }
  }

  const dsl::Source& source_;
  Types& types_;
};

/// An expression goes in quotes if it might be deeper than the parser allows. Each level of its
/// tree takes at least one sign or opening bracket.
std::string print_size(Size size) {
  std::string text;
  for (const char c : to_string(size)) text += c == '*' ? " * " : std::string(1, c);
  const std::size_t levels = std::ranges::count_if(
      text, [](char c) { return std::string_view("+-*/%(=").find(c) != std::string_view::npos; });
  return levels < dsl::kMaxNesting - 10 ? text : quote(text);
}

std::string print_sizes(std::span<const Size> sizes) {
  CommaList list;
  for (const Size size : sizes) list.add(print_size(size));
  return list.in_brackets();
}

std::string print_tensor_type(const Type& type, bool requires_grad) {
  CommaList options;
  if (!std::ranges::equal(type.strides, contiguous_strides(type.sizes))) {
    options.add("strides", print_sizes(type.strides));
  }
  if (type.offset != 0) options.add("offset", print_size(type.offset));
  if (type.device != Device()) options.add("device", quote(name_of(type.device)));
  if (type.layout != Layout::Strided) options.add("layout", name_of(type.layout));
  if (type.requires_grad != (requires_grad && can_require_grad(type.dtype))) {
    options.add("requires_grad", type.requires_grad ? "True" : "False");
  }
  return name_of(type.dtype) + print_sizes(type.sizes) + options.if_any();
}

}  // namespace

bool describes_symbol(const Expr& expr) { return calls(expr, "size") || calls(expr, "from_data"); }

void declare_symbol(const dsl::syntax::Name& name, const Expr& description, Program& program) {
  Symbols& symbols = program.types.symbols();
  if (symbols.find(name.text)) {
    throw Mistake(name.span, fmt::format("the symbol `{}` is declared twice", name.text));
  }
  Symbol symbol{.name = name.text, .from_data = calls(description, "from_data")};
  if (describes_symbol(description)) {
    const auto [min, max, example] = read_options(description, "min", "max", "hint");
    if (min != nullptr) symbol.min = read_integer(*min);
    if (max != nullptr) symbol.max = read_integer(*max);
    if (example != nullptr) symbol.hint = read_integer(*example);
  } else if (!description.is(Expr::Kind::Omitted)) {
    throw Mistake(description.span, "expected `size(...)` or `from_data(...)`");
  }
  if (symbol.min && symbol.max && *symbol.min > *symbol.max) {
    throw Mistake(description.span, "the range is empty");
  }
  if (program.has_unsure_records) symbol.lower_unchecked_bound();
  symbols.declare(std::move(symbol));
}

std::string print_symbol(const Symbol& symbol) {
  CommaList options;
  if (symbol.min) options.add("min", std::to_string(symbol.recorded_min.value_or(*symbol.min)));
  if (symbol.max) options.add("max", std::to_string(*symbol.max));
  if (symbol.hint) options.add("hint", std::to_string(*symbol.hint));
  return fmt::format("symbol {} = {}{}", symbol.name, symbol.from_data ? "from_data" : "size",
                     options.in_parentheses());
}

const Type* read_type(const Expr& annotation, const dsl::Source& source, Types& types,
                      bool requires_grad) {
  return TypeReader(source, types).type(annotation, requires_grad);
}

std::string print_type(const Type& type, bool requires_grad) {
  if (type.is_tensor()) return print_tensor_type(type, requires_grad);
  if (type.kind == Type::Kind::None) return "None";
  if (type.kind == Type::Kind::Opaque) return fmt::format("Opaque[{}]", quote(type.text));
  return fmt::format("{}[{}]", std::ranges::find(kScalarNames, type.kind, &ScalarName::kind)->name,
                     print_size(type.scalar));
}

}  // namespace reknit::engine::text
