#pragma once

#include <cstddef>
#include <initializer_list>
#include <unordered_map>
#include <vector>

#include "engine/interpret/bytecode.h"

namespace reknit::engine {

/// Compiles expressions into routines that share one image and one frame.
class Codegen {
 public:
  /// With `for_tools`, each instruction knows its expression, and each read is one of its own.
  Codegen(std::size_t slot_count, bool for_tools)
      : registers_(static_cast<code::Register>(slot_count)), for_tools_(for_tools) {}

  /// With `takes_replaced`, the call that gives the value is told what that will replace.
  code::Routine routine(const dsl::Expr& expr, bool takes_replaced = false);
  code::Register constant(const Datum& value);

  std::uint32_t register_count() const { return registers_; }
  ImageWriter& image() { return image_; }
  /// Once all is compiled.
  code::FrameLayout frame_layout() { return {image_.add(constants_), registers_}; }

 private:
  using Register = code::Register;
  using Registers = std::vector<Register>;

  /// Gives the register that holds the value.
  Register compile(const dsl::Expr& expr, Register replaced = code::kNoRegister);
  Registers compile_operands(const dsl::Expr& expr);
  Register list(const dsl::Expr& expr);
  Register logic(const dsl::Expr& expr);
  Register conditional(const dsl::Expr& expr, Register replaced);
  Register loop(const dsl::Expr& expr, const dsl::Expr& comprehension);
  Register apply(const dsl::Expr& expr, Register replaced);
  code::Callee callee(const dsl::Overload& overload, const Registers& operands);

  Register allocate(std::size_t count = 1);
  void define(Register target, const Datum& value);
  /// Gives its position.
  std::size_t emit(const dsl::Expr& origin, code::Instruction instruction,
                   const Registers& operands);
  /// The same into a new register, which it gives.
  Register produce(const dsl::Expr& origin, code::Instruction instruction,
                   const Registers& operands);
  /// Makes the instruction at `position` jump to the next that is emitted.
  void land(std::size_t position);

  ImageWriter image_;
  std::vector<code::Constant> constants_;
  std::vector<code::Instruction> instructions_;  // Of the routine at hand,
  Register first_slot_ = 0;                      // and where its slots start.
  std::unordered_map<const dsl::Definition*, code::Callee> bodies_;
  Register registers_;
  bool for_tools_;
};

}  // namespace reknit::engine
