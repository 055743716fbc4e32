#include "engine/ops/schema.h"

#include <array>
#include <utility>

#include <fmt/format.h>
#include <tao/pegtl.hpp>

#include "engine/ops/binding.h"
#include "engine/support/words.h"
#include "reknit/error.h"

namespace reknit::engine {
namespace schema_syntax {
namespace {

using namespace tao::pegtl;  // NOLINT(google-build-using-namespace)

// clang-format off
struct Blank : star<space> {};
template <char C> struct Token : seq<Blank, one<C>, Blank> {};

struct Space : identifier {};
struct BaseName : identifier {};
struct Overload : identifier {};
struct Separator : two<':'> {};
struct Name : seq<Space, must<Separator, BaseName>, opt<one<'.'>, must<Overload>>> {};

struct TypeName : list<identifier, one<'.'>> {};
struct Close : Token<')'> {};
struct Annotation : seq<one<'('>, star<not_one<'(', ')'>>, must<one<')'>>> {};
struct Optional : one<'?'> {};
struct Brackets : seq<one<'['>, star<digit>, must<one<']'>>> {};
struct TypeSpelling : seq<TypeName, star<sor<Annotation, Optional, Brackets>>> {};

template <char Q> struct Quoted : seq<one<Q>, until<one<Q>, sor<seq<one<'\\'>, any>, any>>> {};
struct Text : sor<Quoted<'"'>, Quoted<'\''>> {};
struct Word : plus<sor<identifier_other, one<'.', '+', '-'>>> {};
struct ListEnd : Token<']'> {};
struct Items : seq<Token<'['>, opt<list<Word, Token<','>>>, must<ListEnd>> {};
struct Default : sor<Text, Items, Word> {};

struct ParameterName : identifier {};
struct Formal : seq<TypeSpelling, Blank, must<ParameterName>, opt<Token<'='>, must<Default>>> {};
struct KeywordsOnly : one<'*'> {};
struct Entry : sor<KeywordsOnly, Formal> {};
struct Result : seq<TypeSpelling, Blank, opt<identifier>> {};
struct Results : sor<seq<Token<'('>, opt<list_must<Result, Token<','>>>, must<Close>>, Result> {};

struct Open : Token<'('> {};
struct Arrow : string<'-', '>'> {};
struct Grammar : seq<Blank, opt<Name>, must<Open>, opt<list_must<Entry, Token<','>>>,
                     must<Close, Arrow, Blank, Results, Blank, eof>> {};

template <class Rule> constexpr std::string_view kExpected = "a name";
template <> constexpr std::string_view kExpected<Separator> = "`::` after the namespace";
template <> constexpr std::string_view kExpected<Open> = "`(`";
template <> constexpr std::string_view kExpected<Close> = "`,` or `)`";
template <> constexpr std::string_view kExpected<one<')'>> = "`)`";
template <> constexpr std::string_view kExpected<one<']'>> = "`]`";
template <> constexpr std::string_view kExpected<ListEnd> = "`,` or `]`";
template <> constexpr std::string_view kExpected<Default> = "a default value";
template <> constexpr std::string_view kExpected<Entry> = "a parameter";
template <> constexpr std::string_view kExpected<Arrow> = "`->`";
template <> constexpr std::string_view kExpected<Results> = "a result type";
template <> constexpr std::string_view kExpected<Result> = "a result type";
template <> constexpr std::string_view kExpected<eof> = "the end of the schema";
// clang-format on

template <class Rule>
struct Control : normal<Rule> {
  template <class Input, class... States>
  [[noreturn]] static void raise(const Input& input, States&&... /*states*/) {
    throw Error(fmt::format("expected {} at character {}", kExpected<Rule>, input.byte() + 1));
  }
};

using Base = SchemaType::Base;

SchemaType type_named(std::string_view name) {
  static constexpr std::array<std::pair<std::string_view, Base>, 22> kBases{{
      {"Tensor", Base::Tensor},
      {"int", Base::Int},
      {"SymInt", Base::Int},
      {"DeviceIndex", Base::Int},
      {"float", Base::Float},
      {"SymFloat", Base::Float},
      {"bool", Base::Bool},
      {"SymBool", Base::Bool},
      {"Scalar", Base::Scalar},
      {"str", Base::String},
      {"ScalarType", Base::DType},
      {"Layout", Base::Layout},
      {"MemoryFormat", Base::MemoryFormat},
      {"Device", Base::Device},
      {"Any", Base::Any},
      {"complex", Base::Any},
      {"Dict", Base::Any},
      {"Dimname", Base::Any},
      {"Generator", Base::Any},
      {"QScheme", Base::Any},
      {"Storage", Base::Any},
      {"Stream", Base::Any},
  }};
  for (const auto& [spelling, base] : kBases) {
    if (spelling == name) return {.base = base, .symbolic = name.starts_with("Sym")};
  }
  if (name.starts_with("__torch__.")) return {};
  throw Error(fmt::format("unknown type `{}`", name));
}

/// Printed schemas give enumerators by their numbers in c10.
Datum integer_literal(std::int64_t value, Base base) {
  constexpr std::int64_t kLastSharedDType = 11;
  constexpr std::array kFormats{MemoryFormat::Contiguous, MemoryFormat::Preserve,
                                MemoryFormat::ChannelsLast, MemoryFormat::ChannelsLast3d};
  if (base == Base::Float) return Datum::real(static_cast<double>(value));
  if (base == Base::DType && value >= 0 && value <= kLastSharedDType) {
    return Datum::of(static_cast<DType>(value + 1));
  }
  if (base == Base::MemoryFormat && value >= 0 && value < std::ssize(kFormats)) {
    return Datum::of(kFormats.at(static_cast<std::size_t>(value)));
  }
  return base == Base::Layout && value == 0 ? Datum::of(Layout::Strided) : Datum::integer(value);
}

Datum word_literal(std::string_view word, Base base) {
  if (word == "None") return Datum::none();
  if (word == "True" || word == "False") return Datum::boolean(word == "True");
  if (const auto value = parse_number<std::int64_t>(word)) return integer_literal(*value, base);
  if (const auto value = parse_number<double>(word)) return Datum::real(*value);
  if (const auto dtype = dtype_named(word)) return Datum::of(*dtype);
  if (const auto layout = layout_named(word)) return Datum::of(*layout);
  if (const auto format = memory_format_named(word)) return Datum::of(*format);
  throw Error(fmt::format("unknown default value `{}`", word));
}

/// Each `on` takes the text that one rule matched.
class Builder {
 public:
  explicit Builder(Arena& arena) : arena_(arena) {}
  Schema finish() { return std::move(schema_); }

  void on(Space /*rule*/, std::string_view text) { schema_.op.space = text; }
  void on(BaseName /*rule*/, std::string_view text) { schema_.op.base = text; }
  void on(Overload /*rule*/, std::string_view text) { schema_.op.overload = text; }
  void on(KeywordsOnly /*rule*/, std::string_view /*text*/) { keyword_only_ = true; }
  void on(ParameterName /*rule*/, std::string_view text) { current_.name = text; }
  void on(Optional /*rule*/, std::string_view /*text*/) { current_.type.optional = true; }

  void on(TypeName /*rule*/, std::string_view text) {
    current_ = {.type = type_named(text), .keyword_only = keyword_only_};
    items_.clear();
  }

  void on(Annotation /*rule*/, std::string_view text) {
    current_.aliased = current_.type.base == Base::Tensor;
    current_.written = current_.aliased && text.find('!') != std::string_view::npos;
  }

  void on(Brackets /*rule*/, std::string_view text) {
    SchemaType& type = current_.type;
    if (type.list) {
      type = {};  // Lists of lists are only passed through.
      return;
    }
    type.list = true;
    type.optional_items = std::exchange(type.optional, false);
    type.fixed_length = parse_number<std::uint8_t>(text.substr(1, text.size() - 2)).value_or(0);
  }

  void on(Word /*rule*/, std::string_view text) {
    items_.push_back(word_literal(text, current_.type.base));
  }

  void on(Text /*rule*/, std::string_view text) {
    std::string plain;
    for (std::size_t i = 1; i + 1 < text.size(); ++i) {
      const bool escaped = text[i] == '\\';
      if (escaped) ++i;
      plain += escaped && text[i] == 'n' ? '\n' : text[i];
    }
    items_.push_back(Datum::string(arena_.copy(plain)));
  }

  void on(Default /*rule*/, std::string_view text) {
    const bool fills = current_.type.fixed_length > 0 && !text.starts_with('[') &&
                       items_.front().is(Datum::Kind::Int);
    if (fills) items_.resize(current_.type.fixed_length, Datum(items_.front()));
    const bool is_list = fills || text.starts_with('[');
    const Datum value = is_list ? Datum::list(arena_.copy<Datum>(items_)) : items_.front();
    if (!fits(current_.type, value)) {
      throw Error(fmt::format("the default of `{}` does not fit its type", current_.name));
    }
    current_.default_value = value;
  }

  void on(Formal /*rule*/, std::string_view /*text*/) {
    if (schema_.op.position_of(current_.name)) {
      throw Error(fmt::format("two parameters are named `{}`", current_.name));
    }
    schema_.op.parameters.push_back(current_);
  }

  void on(Result /*rule*/, std::string_view /*text*/) {
    schema_.op.returns.push_back(current_.type);
    if (current_.aliased) ++schema_.aliased_returns;
  }

 private:
  Arena& arena_;
  Schema schema_;
  Parameter current_;
  std::vector<Datum> items_;
  bool keyword_only_ = false;
};

template <class Rule>
struct Action : nothing<Rule> {};

template <class Rule>
  requires requires(Builder builder) { builder.on(Rule(), ""); }
struct Action<Rule> {
  template <class Input>
  static void apply(const Input& input, Builder& builder) {
    builder.on(Rule(), input.string_view());
  }
};

}  // namespace
}  // namespace schema_syntax

Schema parse_schema(std::string_view text, Arena& arena) {
  namespace syntax = schema_syntax;
  syntax::Builder builder(arena);
  tao::pegtl::memory_input<> input(text.data(), text.size(), "");
  tao::pegtl::parse<syntax::Grammar, syntax::Action, syntax::Control>(input, builder);
  return builder.finish();
}

}  // namespace reknit::engine
