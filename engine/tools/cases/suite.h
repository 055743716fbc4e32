#pragma once

#include <span>

#include "engine/tools/cases/judge.h"
#include "reknit/cases.h"

namespace reknit::engine::cases {

/// Throws Error if it is missing, does not parse or holds no case.
CaseFile read_cases(const std::filesystem::path& path);

CaseResult result_of(const Case& item, const Judgement& judgement);

/// `run_cases`, for a host of any kind.
TestReport run_suite(std::span<const std::filesystem::path> paths, const TestOptions& options,
                     const dsl::Host& host = {}, const CaseListener& listener = {});

}  // namespace reknit::engine::cases
