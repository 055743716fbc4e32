// The flags of the command, and its exit status.

#include <algorithm>
#include <array>
#include <climits>
#include <csignal>
#include <exception>
#include <functional>
#include <new>

#include <CLI/CLI.hpp>
#include <unistd.h>

#include "engine/cli/commands.h"
#include "engine/cli/terminal.h"
#include "engine/support/spelling.h"

namespace reknit::cli {
namespace {

using Action = std::function<ExitStatus()>;

/// Makes a subcommand choose `command` as the action, once its flags have been read into it.
template <class Command>
Command& add_command(CLI::App& subcommand, Action& action) {
  auto command = std::make_shared<Command>();
  subcommand.callback([command, &action] { action = [command] { return run(*command); }; });
  return *command;
}

template <class T>
CLI::Option* add_repeatable(CLI::App& app, const std::string& flag, std::vector<T>& values,
                            const std::string& help) {
  return app.add_option(flag, values, help)->allow_extra_args(false);
}

void add_set_flag(CLI::App& app, Options& options) {
  const auto add_settings = [&options](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) {
      const std::size_t equals = setting.find('=');
      if (equals == std::string::npos)
        throw Error("--set " + setting + ": expected SET.OPTION=VALUE");
      options.settings[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
  };
  app.add_option_function<std::vector<std::string>>("--set", add_settings,
                                                    "Set an option of a set or a pass")
      ->allow_extra_args(false)
      ->option_text("SET.OPTION=VALUE");
}

void add_keep_flag(CLI::App& app, Options& options) {
  add_repeatable(app, "--keep", options.keep,
                 "Do not treat these parameters and buffers as constant")
      ->option_text("GLOB");
}

void add_choice_flags(CLI::App& app, Options& options) {
  const auto add_names = [&](const std::string& flag, std::vector<std::string>& names,
                             const std::string& help) {
    add_repeatable(app, flag, names, help)->delimiter(',')->option_text("NAME,...");
  };
  add_repeatable(app, "--rules", options.rule_files, "Add a rule file, ahead of the shipped rules")
      ->option_text("FILE");
  add_names("--only", options.only, "Run just these sets, passes or rules");
  add_names("--enable", options.enable, "Run these as well");
  add_names("--disable", options.disable, "Leave these out");
  add_set_flag(app, options);
  app.add_flag("--exact", options.exact, "Leave out the rules that change how floats round");
}

void add_pipeline_flags(CLI::App& app, Options& options) {
  add_choice_flags(app, options);
  app.add_flag("--relax-strides", options.relax_strides, "Let outputs have other strides");
  add_keep_flag(app, options);
  const auto set_device = [&options](const std::string& name) {
    options.device = name == "cpu" ? FoldDevice::Cpu : FoldDevice::Cuda;
    if (name == "auto") options.device = FoldDevice::Auto;
  };
  app.add_option_function<std::string>("--device", set_device, "Where constants are computed")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}))
      ->option_text("auto|cpu|cuda");
  app.add_option("--fuel", options.fuel, "Stop after N firings")
      ->check(CLI::NonNegativeNumber)
      ->option_text("N");
}

void add_input(CLI::App& app, std::filesystem::path& input) {
  app.add_option("input", input, "A .pt2 archive, or graph text")->required()->option_text(" ");
}

void add_quiet(CLI::App& app, bool& quiet, const std::string& help = "Show no progress bar") {
  app.add_flag("-q,--quiet", quiet, help);
}

void add_examples(CLI::App& app, std::initializer_list<std::string> commands) {
  std::string text = app.get_footer() + "Examples:";
  for (const std::string& command : commands) text += "\n  reknit " + command;
  app.footer(text);
}

void add_opt(CLI::App& app, Action& action) {
  CLI::App& opt = *app.add_subcommand("opt", "Rewrite a program");
  auto& command = add_command<OptCommand>(opt, action);
  add_input(opt, command.input);
  opt.add_option("-o,--output", command.output,
                 "The result: .pt2, .graph for text, or - for standard output")
      ->required()
      ->option_text("FILE");
  add_pipeline_flags(opt, command.options);
  opt.add_flag("--trace", command.trace, "Print each firing as a diff");
  opt.add_flag("--profile", command.options.profile,
               "Print where each rule's and pass's work went");
  opt.add_option("--report", command.report, "Write counts and times as JSON")->option_text("FILE");
  add_quiet(opt, command.quiet, "Show no summary and no progress bar");
  add_examples(opt, {"opt model.pt2 -o out.pt2",
                     "opt model.pt2 -o out.pt2 --rules mine.rules --only mine,dce",
                     "opt model.pt2 -o out.pt2 --enable pad_mm --set pad_mm.multiple=16",
                     "opt model.pt2 -o out.graph --trace --fuel 10"});
}

void add_show(CLI::App& app, Action& action) {
  CLI::App& show = *app.add_subcommand("show", "Print a program's graph, or draw it");
  auto& command = add_command<ShowCommand>(show, action);
  add_input(show, command.input);
  show.add_option("--format", command.format, "html shows it before and after the pipeline")
      ->check(CLI::IsMember({"text", "dot", "svg", "html"}))
      ->option_text("text|dot|svg|html");
  show.add_option("-o,--output", command.output, "Write here; the extension implies the format")
      ->option_text("FILE");
  add_quiet(show, command.quiet);
  CLI::App& pipeline = *show.add_option_group("For html");
  add_pipeline_flags(pipeline, command.options);
  pipeline.callback([&] { command.has_pipeline_flags = pipeline.count_all() != 0; });
  add_examples(show, {"show model.pt2", "show model.pt2 --format dot",
                      "show model.pt2 -o changes.html --rules mine.rules"});
}

void add_match(CLI::App& app, Action& action) {
  CLI::App& match = *app.add_subcommand("match", "List the matches of rules, and change nothing");
  auto& command = add_command<MatchCommand>(match, action);
  add_input(match, command.input);
  add_choice_flags(match, command.options);
  add_keep_flag(match, command.options);
  match.add_option("--cases", command.cases, "Add a regression case for each distinct match")
      ->option_text("FILE");
  add_examples(match, {"match model.pt2 --rules mine.rules",
                       "match model.pt2 --rules mine.rules --cases mine.cases",
                       "match model.pt2 --only split_cat"});
}

void add_explain(CLI::App& app, Action& action) {
  CLI::App& explain =
      *app.add_subcommand("explain", "Say why a rule does not fire, or a node is not folded");
  auto& command = add_command<ExplainCommand>(explain, action);
  add_input(explain, command.input);
  explain.add_option("--rule", command.rule, "The rule to ask about; by default, each of your own")
      ->option_text("NAME");
  explain.add_option("--node", command.node, "The node to ask about, as `show` names its result")
      ->option_text("NAME");
  add_pipeline_flags(explain, command.options);
  add_quiet(explain, command.quiet);
  add_examples(explain, {"explain model.pt2 --rules mine.rules",
                         "explain model.pt2 --rule cat_of_bands --node cat",
                         "explain model.pt2 --node linear"});
}

template <class Number>
void add_bound(CLI::App& app, const std::string& flag, Number& bound, int least, int most,
               const std::string& help) {
  app.add_option(flag, bound, help + " (" + std::to_string(bound) + ")")
      ->check(CLI::Range(least, most))
      ->option_text("N");
}

void add_rule_flags(CLI::App& app, RuleCommand& command, const std::string& undecided) {
  app.add_option("rules", command.targets, "Rule files, or the names of sets or rules")
      ->required()
      ->option_text("...");
  app.add_flag("--strict", command.strict, "Fail if a rule is left " + undecided);
  app.add_option("--cases", command.cases, "Add each counterexample as a regression case")
      ->option_text("FILE");
}

void add_check(CLI::App& app, Action& action) {
  CLI::App& check = *app.add_subcommand("check", "Search rules for counterexamples");
  auto& command = add_command<CheckCommand>(check, action);
  add_rule_flags(check, command, "unchecked");
  add_bound(check, "--seed", command.bounds.seed, 0, INT_MAX, "Where the random choices start");
  check
      .add_option("--tries", command.bounds.tries,
                  "Graphs for each rule (5000 to 30000, by its size)")
      ->check(CLI::Range(1, INT_MAX))
      ->option_text("N");
  add_bound(check, "--max-rank", command.bounds.max_rank, 1, 8, "The greatest rank of an input");
  add_bound(check, "--max-size", command.bounds.max_size, 1, 256,
            "The greatest size of a dimension");
  add_choice_flags(check, command.options);
  add_quiet(check, command.quiet);
  add_examples(check, {"check mine.rules", "check mine.rules --only my_rule --tries 100000",
                       "check split_cat cleanup --strict"});
}

void add_prove(CLI::App& app, Action& action) {
  CLI::App& prove = *app.add_subcommand("prove", "Prove rules for all sizes and values, with z3");
  auto& command = add_command<ProveCommand>(prove, action);
  add_rule_flags(prove, command, "unproved");
  add_bound(prove, "--max-rank", command.bounds.max_rank, 1, 8,
            "The greatest rank of a matched tensor");
  add_bound(prove, "--max-pieces", command.bounds.max_pieces, 1, 16,
            "The most tensors in a list or a run");
  add_choice_flags(prove, command.options);
  add_quiet(prove, command.quiet);
  add_examples(prove, {"prove mine.rules", "prove merge_slices --max-rank 4 --strict"});
}

void add_test(CLI::App& app, Action& action) {
  CLI::App& test = *app.add_subcommand("test", "Run regression cases");
  auto& command = add_command<TestCommand>(test, action);
  test.add_option("paths", command.paths, ".cases files, or folders of them")
      ->required()
      ->option_text("...");
  test.add_flag("--refresh", command.options.refresh,
                "Write the endings of cases with no other fault");
  add_repeatable(test, "--filter", command.options.filters, "Run only the cases with such a name")
      ->option_text("GLOB");
  test.add_flag("--coverage", command.options.coverage,
                "Fail unless each rule fires, and each guard has a near miss");
  test.add_option("--junit", command.junit, "Write the results as JUnit XML")->option_text("FILE");
  add_quiet(test, command.quiet);
  add_examples(test, {"test mine.cases --refresh", "test tests --coverage --junit results.xml",
                      "test tests --filter '*transposed*'"});
}

void add_fmt(CLI::App& app, Action& action) {
  CLI::App& fmt = *app.add_subcommand("fmt", "Format rule and graph files in place");
  auto& command = add_command<FmtCommand>(fmt, action);
  fmt.add_option("files", command.files, "Rule or graph files")->required()->option_text("...");
  fmt.add_flag("--check", command.check, "Only list the files that would change");
  add_examples(fmt, {"fmt mine.rules", "fmt --check mine.rules"});
}

void add_split_const(CLI::App& app, Action& action) {
  CLI::App& split = *app.add_subcommand("split-const",
                                        "Make the constant part of a program a program of its own");
  auto& command = add_command<SplitConstCommand>(split, action);
  add_input(split, command.input);
  split
      .add_option("--const", command.constant,
                  "The part that takes no inputs and holds the weights")
      ->required()
      ->option_text("FILE");
  split.add_option("--main", command.main, "The rest, which takes that part's results first")
      ->required()
      ->option_text("FILE");
  add_keep_flag(split, command.options);
  add_set_flag(split, command.options);
  add_repeatable(split, "--rules", command.options.rule_files, "Read the ops that a file declares")
      ->option_text("FILE");
  add_quiet(split, command.quiet, "Show no summary and no progress bar");
  add_examples(split, {"split-const model.pt2 --const const.pt2 --main main.pt2",
                       "split-const model.pt2 --const const.pt2 --main main.pt2 --keep 'head.*'"});
}

void add_list(CLI::App& app, Action& action) {
  CLI::App& list = *app.add_subcommand("list", "List the rule sets, passes, rules and options");
  add_choice_flags(list, add_command<ListCommand>(list, action).options);
  add_examples(list, {"list", "list --rules mine.rules --exact"});
}

void add_lsp(CLI::App& app, Action& action) {
  CLI::App& lsp = *app.add_subcommand("lsp", "Serve an editor, by the Language Server Protocol");
  lsp.add_flag("--stdio")->description("Speak on standard input and output, as it does anyway");
  lsp.callback([&action] {
    action = []() -> ExitStatus {
      static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
      serve_language(STDIN_FILENO, STDOUT_FILENO);
    };
  });
  add_examples(lsp, {"lsp"});
}

struct Subcommand {
  std::string_view name;
  void (*add)(CLI::App&, Action&);
};

constexpr auto kSubcommands = std::to_array<Subcommand>({
    {"opt", add_opt},
    {"show", add_show},
    {"match", add_match},
    {"explain", add_explain},
    {"check", add_check},
    {"prove", add_prove},
    {"test", add_test},
    {"fmt", add_fmt},
    {"split-const", add_split_const},
    {"list", add_list},
    {"lsp", add_lsp},
});

/// Only the one that `word` names, since all together take longer to set up than a small program
/// takes to read. A flag such as `--help` needs them all.
void add_subcommands(CLI::App& app, Action& action, const std::string& word) {
  std::vector<std::string_view> known;
  for (const auto& [name, add] : kSubcommands) {
    if (word == name || word.starts_with('-')) add(app, action);
    known.push_back(name);
  }
  if (word.starts_with('-') || std::ranges::count(known, word) != 0) return;
  const std::string hint = engine::did_you_mean(word, known);
  throw Error("there is no command `" + word + '`' + (hint.empty() ? "; see --help" : hint));
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Rewrites PyTorch graphs with rules written in text files.", "reknit");
  app.set_version_flag("--version", "reknit " REKNIT_VERSION);
  app.require_subcommand(0, 1);
  Action action;
  if (argc > 1) add_subcommands(app, action, argv[1]);
  // Set last, since a subcommand inherits the footer that is there when it is added.
  app.footer(
      "Exit status: 0 done, 1 a check or a case found a fault, 2 bad usage, bad input or a failed "
      "write.\n\n");
  add_examples(app, {"opt model.pt2 -o out.pt2", "show model.pt2 -o changes.html", "opt --help"});
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    return app.exit(help);
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) + "; see --help");
  }
  if (!action) throw Error("a command is needed; see --help");
  return action();
}

}  // namespace
}  // namespace reknit::cli

int main(int argc, char** argv) {
  using reknit::cli::print_error;
  // A limit on file sizes then fails the write, which is reported, instead of killing the process.
  static_cast<void>(std::signal(SIGXFSZ, SIG_IGN));
  try {
    return reknit::cli::parse_and_run(argc, argv);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return reknit::cli::kBadInput;
}
