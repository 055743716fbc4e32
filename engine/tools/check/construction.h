#pragma once

#include <vector>

#include "engine/definitions/definitions.h"
#include "engine/definitions/stager.h"
#include "engine/interpret/interpreter.h"
#include "engine/tools/check/argument_generator.h"

namespace reknit::engine::check {

/// The building of one graph from a pattern. Each function gives an unbound datum if it fails.
class Construction {
 public:
  Construction(const Definitions& definitions, const dsl::Rule& rule, const ValuePool& pool,
               Program& program, Choices& choices);

  /// Builds the whole pattern, beginning with what gives `anchor`, and returns whether it could.
  bool build(dsl::Slot anchor);
  const Op* untyped() const { return untyped_; }

 private:
  /// What a value is wanted for.
  struct Purpose {
    Site* site = nullptr;
    std::size_t position = 0;
    const Type* type = nullptr;  // A wish.
    bool is_item = false;        // Of the list at `position`.
  };
  using Items = std::vector<Datum>;

  bool enact(const dsl::Pattern& pattern, dsl::Slot subject, const Purpose& purpose);
  Datum make(const dsl::Term& term, const Purpose& purpose);
  Datum make(dsl::Slot slot, const Purpose& purpose);
  Datum invent(const Purpose& purpose);
  const dsl::Constraint** definition_of(dsl::Slot slot);
  bool is_open(const dsl::Term& term);
  Datum known(const dsl::Term& term) const;
  void bind(const dsl::Term& term, const Datum& datum);
  void finish();
  void choose_outputs();

  Choices::Subject identify(const dsl::Constraint& constraint);
  bool realize(const dsl::Constraint& constraint, dsl::Slot wanted, const Purpose& purpose);
  bool realize(const dsl::ResultOf& result, const Purpose& purpose);
  bool realize(const dsl::ValueOf& computed, dsl::Slot wanted, const Purpose& purpose);
  bool realize(const dsl::CallOf& call, const Choices::Subject& subject, const Type* wish);
  const dsl::Form* choose_form(const dsl::CallOf& call);
  Datum argument(const dsl::CallOf& call, const dsl::Form& form, Site& site, std::size_t position);
  NodeId append(const Op& op, std::span<Datum> arguments);
  bool find_types(const Op& op, Arguments arguments, std::vector<const Type*>& types);

  // Lists; see construct_lists.cpp.
  bool realize(const dsl::ListOf& list, const Purpose& purpose);
  Datum tensor_list(std::span<const dsl::Segment> segments, const Purpose& purpose);
  bool add_segment(const dsl::Segment& segment, bool is_whole, const Purpose& purpose,
                   Items& items);
  bool add_tensor(const dsl::Term& term, const Purpose& purpose, Items& items);
  Datum setting_list(std::span<const dsl::Segment> segments, const Purpose& purpose);
  void take_apart(std::span<const dsl::Segment> segments, Arguments items);
  bool add_run(const dsl::Run& run, const Purpose& purpose, Items& items);
  std::vector<Items> loop_values(const dsl::Run& run, std::int64_t& first);
  Datum run_item(const dsl::Run& run, const Purpose& purpose, Items& variables);
  Purpose item_of(const Purpose& list);
  Datum list_of(const Items& items) { return workspace_.list(items); }

  // Calls of any op, chains and `matches`; see construct_paths.cpp.
  bool realize_any(const dsl::CallOf& call, const Choices::Subject& subject, const Type* wish);
  bool realize(const dsl::ChainOf& chain, const Purpose& purpose);
  Datum grant(const Wish& wish, const Purpose& purpose);
  Datum grant_wish_for(dsl::Slot slot, const Purpose& purpose);
  void add_wished_users();

  const Definitions& definitions_;
  const dsl::Rule& rule_;
  const ValuePool& pool_;
  Program& program_;
  Graph& graph_;
  Choices& choices_;
  ArgumentGenerator generator_;
  Workspace workspace_;
  Stager stager_;
  Interpreter interpreter_;

  std::vector<Datum> slots_;
  std::vector<Datum> previous_;                  // What the locals of a run were for its last item.
  std::vector<const dsl::Constraint*> pending_;  // Null once it is realized.
  std::vector<const dsl::Constraint*> identified_;
  std::size_t runs_entered_ = 0;
  Datum offered_ = Datum::unbound();  // It takes the place of the next tensor that is invented.
  const Op* untyped_ = nullptr;
};

}  // namespace reknit::engine::check
