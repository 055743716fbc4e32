// What guards and rewrites are compiled to: code for a register machine, in an Image.
#pragma once

#include <cstdint>
#include <span>

#include "dsl/ir/expr.h"
#include "engine/support/image.h"

namespace reknit::engine {
namespace code {

/// A rule's slots are its first registers. Constants and intermediate values follow.
using Register = std::uint32_t;
inline constexpr Register kNoRegister = -1;

/// An instruction whose operand or result is unbound ends its routine without an answer.
enum class Opcode : std::uint8_t {
  //              operands
  Move,         // the value
  Apply,        // the arguments of `builtin`
  ApplyOrCall,  // the same, unless one is a tensor: then it is a Call
  Call,         // as the call spells them; `detail` is a CallSite
  CallValue,    // any op or a chain, and the list of its arguments; `detail` holds what it replaces
  Evaluate,     // `detail` is the Routine that gives a constant
  Matches,      // the parameters of a pattern, which `detail` is to the host
  List,         // items
  Splat,        // what must be a list
  Concat,       // lists
  Jump,         //
  Unless,       // a condition; it jumps if that is false
  Settle,       // a part of `All` or `Any`; it jumps if that part decides the whole
  Combine,      // two such parts
  Reserve,      // a list; it gives an empty one with room for as many items
  Next,         // a list, which loses the item that it gives; it jumps if there is none
  Append,       // the item that the target gains
  Seal,         // a list that is complete
  Replace,      // what was matched, what takes its place
  Erase,        // a matched assert
  Tag,          // a value, a key, the tag
};

struct Instruction {
  Opcode opcode = Opcode::Move;
  dsl::Builtin builtin = dsl::Builtin::Add;
  std::uint16_t unused = 0;
  Register target = kNoRegister;
  Ref<Register> operands;
  std::uint32_t jump = 0;  // A position in the routine.
  std::uint32_t detail = 0;
  const dsl::Expr* origin = nullptr;  // Only in code for the tools.
};

struct Routine {
  Ref<Instruction> instructions;
  Register result = kNoRegister;
  Register replaced = kNoRegister;  // Where the body of an op finds what its result will replace.
  const dsl::Expr* origin = nullptr;
};

/// One op that a call may turn out to be.
struct Callee {
  Register op = 0;
  Ref<Register> arguments;      // For each parameter: an operand, or its default.
  std::uint32_t rest_from = 0;  // The parameters that the site's `rest` fills.
  std::uint32_t rest_to = 0;
};

struct CallSite {
  Ref<Callee> callees;              // The first that the arguments fit is called.
  Register replaced = kNoRegister;  // What the result is about to replace.
  Register matched = kNoRegister;   // The op that the pattern has bound, if the call names that.
  Register rest = kNoRegister;      // The list that gives the last arguments.
};

/// What a register holds from the start. Nothing here is an address but that of a declared op or of
/// a function of the host.
struct Constant {
  // NOLINTNEXTLINE(performance-enum-size): a record in an image has no padding.
  enum class Kind : std::uint32_t { Plain, String, Opaque, List, Op };

  Datum plain;
  Register target = 0;
  Kind kind = Kind::Plain;
  std::uint32_t start = 0;  // The offset of a text, the register of a first item, or an op's id.
  std::uint32_t count = 0;
};

struct FrameLayout {
  Ref<Constant> constants;
  std::uint32_t registers = 0;
};

/// The body of an op, which is the last record of its image. It finds the arguments in its first
/// registers.
struct Definition {
  Routine body;
  FrameLayout frame;
  std::uint32_t is_fake = 0;  // It gives only types.
};

}  // namespace code

/// Code, with the registers that it runs on.
struct Frame {
  Image image;
  Datum* registers = nullptr;

  /// Puts the constants in their registers, and leaves the others unbound.
  void load(const code::FrameLayout& layout) const;
  Datum& operator[](code::Register index) const { return registers[index]; }
};

}  // namespace reknit::engine
