#pragma once

#include <cstddef>
#include <initializer_list>
#include <vector>

#include "engine/interpret/bytecode.h"

namespace reknit::engine {

/// Compiles expressions into routines that share one image and one frame.
class Codegen {
 public:
  /// Lays out the pattern of a `matches`, and gives what the host will know it by.
  using ProbeCompiler = std::uint32_t (*)(const dsl::Expr& matches, Codegen& codegen);

  /// With `for_tools`, each instruction knows its expression, and each read is one of its own.
  Codegen(std::size_t slot_count, bool for_tools, ProbeCompiler compile_probe = nullptr)
      : registers_(static_cast<code::Register>(slot_count)),
        for_tools_(for_tools),
        compile_probe_(compile_probe) {}

  /// With `takes_replaced`, the call that gives the value is told what that will replace.
  code::Routine routine(const dsl::Expr& expr, bool takes_replaced = false);
  code::Register constant(const Datum& value);

  bool is_for_tools() const { return for_tools_; }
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
  Register special_form(const dsl::Expr& expr);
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
  std::vector<code::Instruction> instructions_;  // Of the routine at hand.
  Register registers_;
  bool for_tools_;
  ProbeCompiler compile_probe_;
};

/// An image that ends in a `code::Definition`.
std::vector<Image::Word> compile_definition(const dsl::Definition& definition, bool for_tools);

}  // namespace reknit::engine
