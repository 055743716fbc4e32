#pragma once

#include <string_view>

#include "dsl/syntax/grammar.h"

namespace reknit::dsl::grammar {

/// What a message calls each rule that the grammar insists on.
template <class Rule>
inline constexpr std::string_view kExpected = "an expression";

// clang-format off
template <> inline constexpr std::string_view kExpected<Name> = "a name";
template <> inline constexpr std::string_view kExpected<AnyName> = "a name";
template <> inline constexpr std::string_view kExpected<LoopTargets> = "a name";
template <> inline constexpr std::string_view kExpected<Text> = "a schema in quotes";
template <> inline constexpr std::string_view kExpected<ModuleName> = "a name, or a path in quotes";
template <> inline constexpr std::string_view kExpected<Colon> = "`:`";
template <> inline constexpr std::string_view kExpected<Equals> = "`=`";
template <> inline constexpr std::string_view kExpected<OpenParen> = "`(`";
template <> inline constexpr std::string_view kExpected<CloseParen> = "`,` or `)`";
template <> inline constexpr std::string_view kExpected<CloseBracket> = "`,` or `]`";
template <> inline constexpr std::string_view kExpected<CloseArgument> = "`)`";
template <> inline constexpr std::string_view kExpected<WordDef> = "`def`";
template <> inline constexpr std::string_view kExpected<WordIn> = "`in`";
template <> inline constexpr std::string_view kExpected<WordElse> = "`else`";
template <> inline constexpr std::string_view kExpected<LineEnd> = "the end of the line";
template <> inline constexpr std::string_view kExpected<Statement> = "a statement";
template <> inline constexpr std::string_view kExpected<Declaration> = "a declaration such as `rule`, `def` or `graph`";
template <> inline constexpr std::string_view kExpected<SectionKeyword> = "`match:`, `where:`, `rewrite:` or `example:`";
// clang-format on

}  // namespace reknit::dsl::grammar
