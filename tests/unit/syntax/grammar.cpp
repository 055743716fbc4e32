#include "dsl/syntax/grammar.h"

#include <doctest/doctest.h>
#include <tao/pegtl/contrib/analyze.hpp>

namespace reknit::dsl::testing {
namespace {

TEST_CASE("no rule of the grammar can loop without taking input") {
  using Everything = tao::pegtl::sor<grammar::DeclarationLine, grammar::SectionLine,
                                     grammar::StatementLine, grammar::TokenList>;
  CHECK(tao::pegtl::analyze<Everything>() == 0);
}

}  // namespace
}  // namespace reknit::dsl::testing
