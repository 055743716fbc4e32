// The flags of the command, and its exit status.

#include <csignal>
#include <exception>
#include <functional>
#include <new>

#include <CLI/CLI.hpp>

#include "engine/cli/commands.h"
#include "engine/cli/terminal.h"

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

void add_choice_flags(CLI::App& app, Options& options) {
  const auto add_names = [&](const std::string& flag, std::vector<std::string>& names,
                             const std::string& help) {
    add_repeatable(app, flag, names, help)->delimiter(',')->option_text("NAME,...");
  };
  const auto add_settings = [&options](const std::vector<std::string>& settings) {
    for (const std::string& setting : settings) {
      const std::size_t equals = setting.find('=');
      if (equals == std::string::npos)
        throw Error("--set " + setting + ": expected SET.OPTION=VALUE");
      options.settings[setting.substr(0, equals)] = setting.substr(equals + 1);
    }
  };
  add_repeatable(app, "--rules", options.rule_files, "Add a rule file, ahead of the shipped rules")
      ->option_text("FILE");
  add_names("--only", options.only, "Run just these sets, passes or rules");
  add_names("--enable", options.enable, "Run these as well");
  add_names("--disable", options.disable, "Leave these out");
  app.add_option_function<std::vector<std::string>>("--set", add_settings,
                                                    "Set an option of a set or a pass")
      ->allow_extra_args(false)
      ->option_text("SET.OPTION=VALUE");
  app.add_flag("--exact", options.exact, "Leave out the rules that change how floats round");
}

void add_input(CLI::App& app, std::filesystem::path& input) {
  app.add_option("input", input, "A .pt2 archive, or graph text")->required()->option_text(" ");
}

void add_opt(CLI::App& app, Action& action) {
  CLI::App& opt = *app.add_subcommand("opt", "Rewrite a program");
  auto& command = add_command<OptCommand>(opt, action);
  Options& options = command.options;
  add_input(opt, command.input);
  opt.add_option("-o,--output", command.output, "The result: .pt2, or .graph for text")
      ->required()
      ->option_text("FILE");
  add_choice_flags(opt, options);
  opt.add_flag("--relax-strides", options.relax_strides, "Let outputs have other strides");
  add_repeatable(opt, "--keep", options.keep,
                 "Do not treat these parameters and buffers as constant")
      ->option_text("GLOB");
  const auto set_device = [&options](const std::string& name) {
    options.device = name == "cpu" ? FoldDevice::Cpu : FoldDevice::Cuda;
    if (name == "auto") options.device = FoldDevice::Auto;
  };
  opt.add_option_function<std::string>("--device", set_device, "Where constants are computed")
      ->check(CLI::IsMember({"auto", "cpu", "cuda"}))
      ->option_text("auto|cpu|cuda");
  opt.add_option("--fuel", options.fuel, "Stop after N firings")
      ->check(CLI::NonNegativeNumber)
      ->option_text("N");
  opt.add_option("--report", command.report, "Write counts and times as JSON")->option_text("FILE");
  opt.add_flag("-q,--quiet", command.quiet, "Print no summary");
  opt.footer(
      "Examples:\n"
      "  reknit opt model.pt2 -o out.pt2\n"
      "  reknit opt model.pt2 -o out.pt2 --rules mine.rules --only mine,dce\n"
      "  reknit opt model.pt2 -o out.pt2 --enable pad_mm --set pad_mm.multiple=16");
}

void add_show(CLI::App& app, Action& action) {
  CLI::App& show = *app.add_subcommand("show", "Print a program's graph");
  add_input(show, add_command<ShowCommand>(show, action).input);
}

void add_list(CLI::App& app, Action& action) {
  CLI::App& list = *app.add_subcommand("list", "List the rule sets, passes, rules and options");
  add_choice_flags(list, add_command<ListCommand>(list, action).options);
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Rewrites PyTorch graphs with rules written in text files.", "reknit");
  app.set_version_flag("--version", "reknit " REKNIT_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Exit status: 0 done, 1 a check found a fault, 2 bad usage, bad input or a failed write.");
  Action action;
  add_opt(app, action);
  add_show(app, action);
  add_list(app, action);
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
