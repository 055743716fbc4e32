#pragma once

#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "engine/tools/cases/judge.h"

namespace reknit::engine::cases {

/// Which rules the cases show firing, and which guards they show failing.
class Coverage {
 public:
  /// Asks for the user's rules that the case loads, and counts what it shows if it passes.
  void add(const Case& item, const Judgement& judgement);

  /// For each rule that never fires, and each guard without a near miss, in the order of the files.
  /// If the cases load no rule of the user's, they answer for the shipped ones that they run.
  std::vector<Diagnostic> gaps() const { return gaps_in(required_.empty() ? running_ : required_); }
  /// The same for all the rules of a library, whatever the cases load.
  std::vector<Diagnostic> gaps_of(const dsl::Library& library);

 private:
  using Key = std::tuple<std::string, std::size_t, std::size_t>;
  using Duties = std::map<Key, Diagnostic>;

  Key key_of(const dsl::Place& place, const Case& item);
  void require(const dsl::Rule& rule, const Case& item, Duties& duties);
  std::vector<Diagnostic> gaps_in(const Duties& duties) const;

  Duties required_;
  Duties running_;
  std::set<Key> shown_;
  std::map<std::string, std::string> real_paths_;  // Cases may reach one file by several.
};

}  // namespace reknit::engine::cases
