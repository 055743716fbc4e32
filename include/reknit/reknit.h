#pragma once

// The whole API:
//
//     reknit::Program program = reknit::Program::load("model.pt2");
//     reknit::Report report = reknit::Optimizer().run(program);
//     program.save("out.pt2");

#include "reknit/error.h"      // IWYU pragma: export
#include "reknit/optimizer.h"  // IWYU pragma: export
#include "reknit/options.h"    // IWYU pragma: export
#include "reknit/program.h"    // IWYU pragma: export
