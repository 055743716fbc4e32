#pragma once

#include <span>
#include <vector>

#include "engine/io/pt2/argument_writer.h"
#include "engine/io/pt2/payload_writer.h"

namespace reknit::engine::pt2 {

/// The positions of the main graph's outputs, with mutations ahead of the user's as PyTorch wants.
std::vector<std::size_t> output_order(const Program& program);

/// Says what each input and output of the main graph is for.
class SignatureWriter {
 public:
  SignatureWriter(const Program& program, const Archive& archive, const Names& names,
                  const PayloadWriter& payloads, JsonWriter& out)
      : program_(&program),
        archive_(&archive),
        names_(&names),
        payloads_(&payloads),
        out_(&out),
        arguments_(out, names) {}

  void write(std::span<const std::size_t> order);

 private:
  void write_state(ValueId input, const State& state);
  void write_input(ValueId input);
  void write_output(const Output& output, const Datum& value);
  void write_mutation(ValueId input, const Datum& value);

  const Program* program_;
  const Archive* archive_;
  const Names* names_;
  const PayloadWriter* payloads_;
  JsonWriter* out_;
  ArgumentWriter arguments_;
  Arena scratch_;
};

/// Whether the caller passes this input of the main graph, which is not so for tokens and objects.
bool is_user_input(const Program& program, const Archive& archive, const Names& names,
                   ValueId input);

}  // namespace reknit::engine::pt2
