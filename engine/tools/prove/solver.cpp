#include "engine/tools/prove/solver.h"

#include <array>
#include <bit>
#include <cerrno>
#include <csignal>
#include <limits>
#include <system_error>

#include <fmt/format.h>
#include <sys/socket.h>

#include "engine/support/process.h"
#include "reknit/error.h"

namespace reknit::engine::prove {
namespace {

/// About a second of z3's time. Arithmetic that takes a tenth of it seldom ends at all.
constexpr int kResourceLimit = 2'000'000;

/// From `5`, `(- 5)` or `0.333?`.
std::string signed_digits(const std::string& text) {
  return text.starts_with("(- ") ? "-" + text.substr(3) : text;
}

}  // namespace

/// A socket, because writing to one that has closed need not raise a signal.
Solver::Solver(const std::string& program) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw Error("cannot run `z3`: " + std::generic_category().message(errno));
  stream_.reset(::fdopen(ends[0], "r"));
  decltype(stream_) far_end(::fdopen(ends[1], "r"), &std::fclose);
  const std::optional<pid_t> child = spawn(program, "-in", {ends[1], ends[1], ends[1]});
  far_end.reset();
  if (!child) {
    throw Error(
        "proofs need the program `z3`, which is not on the PATH; install it with `apt install z3` "
        "or `pip install z3-solver`");
  }
  process_ = *child;
  // The newer solver for arithmetic can spend any time on a product without counting it.
  ask("(set-option :smt.arith.solver 2)\n(set-option :pp.decimal true)\n" + smt_preamble() +
      "(push)");
}

Solver::~Solver() {
  ::kill(process_, SIGKILL);
  wait_for(process_);
}

std::string Solver::ask(const std::string& commands) {
  constexpr std::string_view kEnd = "end of answer";
  const std::string text = fmt::format("{}\n(echo \"{}\")\n", commands, kEnd);
  for (std::string_view rest = text; !rest.empty();) {
    const ssize_t sent = ::send(fileno(stream_.get()), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) break;
    rest.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(sent, 0)));
  }
  std::string answer;
  std::array<char, 256> line{};
  while (std::fgets(line.data(), line.size(), stream_.get()) != nullptr) {
    if (std::string_view(line.data()).find(kEnd) != std::string_view::npos) return answer;
    answer += line.data();
  }
  throw Error(
      fmt::format("`z3` has ended without an answer{}{}", answer.empty() ? "" : ": ", answer));
}

/// Its assertions stay until the next query.
Solver::Answer Solver::open(const Query& query) {
  const std::string answer = ask(
      fmt::format("(pop)\n(push)\n{}(set-option :rlimit {})\n(check-sat)\n(set-option :rlimit 0)",
                  query.text, kResourceLimit / (query.has_floats ? 1 : 10)));
  if (answer == "unsat\n") return Answer::Unsatisfiable;
  if (answer == "sat\n") return Answer::Satisfiable;
  if (answer == "unknown\n" || answer.find("resource limit") != std::string::npos ||
      answer.find("canceled") != std::string::npos)
    return Answer::Unknown;
  throw Error("`z3` has not understood a query: " + answer);
}

Solver::Answer Solver::check(const TermList& formulas, Encoding encoding) {
  const Query query = encode(formulas, encoding);
  const auto known = answers_.find(query.text);
  return known != answers_.end() ? known->second : answers_[query.text] = open(query);
}

Datum Solver::value_of(const std::string& name, Sort sort) {
  const auto evaluate = [&](const std::string& term) {
    return ask(fmt::format("(eval {} :completion true)", term));
  };
  if (sort == Sort::Element) return Datum::none();
  if (sort == Sort::Bool) return Datum::boolean(evaluate(name) == "true\n");
  if (sort == Sort::Int)
    return Datum::integer(std::strtoll(signed_digits(evaluate(name)).c_str(), nullptr, 10));
  if (sort == Sort::Real)
    return Datum::real(std::strtod(signed_digits(evaluate(name)).c_str(), nullptr));
  if (evaluate(fmt::format("(fp.isNaN {})", name)) == "true\n")
    return Datum::real(std::numeric_limits<double>::quiet_NaN());
  const std::string bits = evaluate(fmt::format("(fp.to_ieee_bv ((_ to_fp 11 53) RNE {}))", name));
  return Datum::real(std::bit_cast<double>(std::strtoull(bits.substr(2).c_str(), nullptr, 16)));
}

std::optional<std::vector<Datum>> Solver::model(const TermList& formulas, const TermList& wanted) {
  const Query query = encode(formulas, Encoding::Whole, wanted);
  if (open(query) != Answer::Satisfiable) return std::nullopt;
  std::vector<Datum> values;
  values.reserve(wanted.size());
  for (std::size_t i = 0; i < wanted.size(); ++i)
    values.push_back(value_of(query.names[i], wanted[i]->sort));
  return values;
}

}  // namespace reknit::engine::prove
