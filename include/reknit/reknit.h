#pragma once

// The whole API:
//
//     reknit::Program program = reknit::Program::load("model.pt2");
//     reknit::Report report = reknit::Optimizer().run(program);
//     program.save("out.pt2");

#include "reknit/cases.h"
#include "reknit/diagnostic.h"  // IWYU pragma: export
#include "reknit/error.h"       // IWYU pragma: export
#include "reknit/graph.h"       // IWYU pragma: export
#include "reknit/optimizer.h"   // IWYU pragma: export
#include "reknit/options.h"     // IWYU pragma: export
#include "reknit/pass.h"        // IWYU pragma: export
#include "reknit/program.h"     // IWYU pragma: export
#include "reknit/report.h"      // IWYU pragma: export
#include "reknit/sink.h"        // IWYU pragma: export
#include "reknit/tools.h"       // IWYU pragma: export
