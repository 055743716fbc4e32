#include "dsl/syntax/line_parser.h"

#include <type_traits>

#include "dsl/syntax/grammar.h"
#include "dsl/syntax/grammar_messages.h"

namespace reknit::dsl {
namespace grammar {
namespace {

template <class Rule>
struct Build : nothing<Rule> {};

template <class Rule>
struct Build<Lexeme<Rule>> {
  static void apply(const auto& in, TreeBuilder& builder) { builder.skip_token(in.string_view()); }
};

template <>
struct Build<Unreserved> {
  static bool apply(const auto& in, TreeBuilder& /*builder*/) {
    return !is_reserved(in.string_view());
  }
};

template <class Rule>
  requires requires { Rule::kLeaf; }
struct Build<Rule> {
  static void apply(const auto& in, TreeBuilder& builder) {
    builder.add_leaf(Rule::kLeaf, in.string_view());
  }
};

template <>
struct Build<Parameter> {
  static void apply0(TreeBuilder& builder) { builder.add_parameter(); }
};

template <class Rule>
  requires requires { Rule::kDeclaration; }
struct Build<Rule> {
  static void apply0(TreeBuilder& builder) { builder.add_declaration(Rule::kDeclaration); }
};

template <class Rule>
concept HasChildren = requires { Rule::kNode; } || requires { Rule::kStatement; };

template <HasChildren Parent>
struct Build<Parent> : maybe_nothing {
  template <class Rule, apply_mode A, rewind_mode M, template <class...> class Action,
            template <class...> class Control>
  static bool match(auto& in, TreeBuilder& builder) {
    const TreeBuilder::Mark mark = builder.mark(in.current());
    if constexpr (requires { Rule::kStatement; }) {
      if (!tao::pegtl::match<Rule, A, M, Action, Control>(in, builder)) return false;
      builder.add_statement(Rule::kStatement, mark);
    } else {
      builder.descend();
      const bool matched = tao::pegtl::match<Rule, A, M, Action, Control>(in, builder);
      builder.ascend();
      if (!matched) return false;
      if constexpr (std::is_same_v<Rule, Group>) {
        builder.add_group(mark);
      } else {
        builder.add_node(Rule::kNode, mark, Rule::kTakesLeft);
      }
    }
    return true;
  }
};

template <class Rule>
struct Report : normal<Rule> {
  [[noreturn]] static void raise(const auto& in, TreeBuilder& builder) {
    builder.fail(in.current(), kExpected<Rule>);
  }
};

template <class Rule>
struct Collect : nothing<Rule> {};

template <>
struct Collect<AnyToken> {
  static void apply(const auto& in, std::vector<std::string_view>& tokens) {
    tokens.push_back(in.string_view());
  }
};

/// Places are offsets, so the input need not count lines.
auto input_over(std::string_view text) {
  return memory_input<tracking_mode::lazy, eol::lf, const char*>(text.data(), text.size(), "");
}

}  // namespace
}  // namespace grammar

std::vector<std::string_view> tokens_of(const Source& source) {
  std::vector<std::string_view> tokens;
  tao::pegtl::parse<grammar::TokenList, grammar::Collect>(grammar::input_over(source.text()),
                                                          tokens);
  return tokens;
}

template <class Rule>
void LineParser::run(Span line) {
  builder_.start_line(line);
  tao::pegtl::parse<Rule, grammar::Build, grammar::Report>(grammar::input_over(source_.text(line)),
                                                           builder_);
}

syntax::Declaration LineParser::declaration(Span line) {
  run<grammar::DeclarationLine>(line);
  return builder_.take_declaration();
}

syntax::Section LineParser::section(Span line) {
  run<grammar::SectionLine>(line);
  return builder_.take_section();
}

syntax::Statement LineParser::statement(Span line) {
  run<grammar::StatementLine>(line);
  return builder_.take_statement();
}

}  // namespace reknit::dsl
