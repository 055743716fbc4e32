#pragma once

#include <string_view>

#include "dsl/grammar.h"

namespace reknit::dsl::grammar {

/// What a message calls each rule that the grammar insists on.
template <class Rule>
inline constexpr std::string_view kExpected = "an expression";

// clang-format off
template <> inline constexpr std::string_view kExpected<name> = "a name";
template <> inline constexpr std::string_view kExpected<any_name> = "a name";
template <> inline constexpr std::string_view kExpected<loop_targets> = "a name";
template <> inline constexpr std::string_view kExpected<text> = "a schema in quotes";
template <> inline constexpr std::string_view kExpected<module_name> = "a name, or a path in quotes";
template <> inline constexpr std::string_view kExpected<colon> = "`:`";
template <> inline constexpr std::string_view kExpected<equals> = "`=`";
template <> inline constexpr std::string_view kExpected<open_paren> = "`(`";
template <> inline constexpr std::string_view kExpected<close_paren> = "`,` or `)`";
template <> inline constexpr std::string_view kExpected<close_bracket> = "`,` or `]`";
template <> inline constexpr std::string_view kExpected<word_in> = "`in`";
template <> inline constexpr std::string_view kExpected<word_else> = "`else`";
template <> inline constexpr std::string_view kExpected<line_end> = "the end of the line";
template <> inline constexpr std::string_view kExpected<statement> = "a statement";
template <> inline constexpr std::string_view kExpected<declaration> = "a declaration such as `rule`, `def` or `graph`";
template <> inline constexpr std::string_view kExpected<section_keyword> = "`match:`, `where:`, `rewrite:` or `example:`";
// clang-format on

}  // namespace reknit::dsl::grammar
