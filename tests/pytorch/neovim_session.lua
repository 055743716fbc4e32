-- Uses the language server as a person would, and writes what it saw to seen.json.

local seen = {}

local function await(what, condition)
  assert(vim.wait(120000, condition, 10), "no " .. what)
end

local function messages()
  return vim.tbl_map(function(each) return each.message end, vim.diagnostic.get(0))
end

local function put_cursor(pattern)
  vim.fn.cursor(1, 1)
  assert(vim.fn.search(pattern) > 0, pattern)
end

local function ask(method, more)
  local params = vim.tbl_extend("force", vim.lsp.util.make_position_params(0, "utf-16"), more or {})
  local _, answer = next(vim.lsp.buf_request_sync(0, "textDocument/" .. method, params, 120000))
  return answer.result
end

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), "\n")
end

local function session()
  vim.cmd("edit mine.rules")
  await("diagnostic", function() return #messages() > 0 end)
  seen.mistake = messages()[1]

  put_cursor("rellu")
  local cursor = vim.lsp.util.make_range_params(0, "utf-16").range
  local fix = ask("codeAction", { range = cursor, context = { diagnostics = {} } })[1]
  vim.lsp.util.apply_workspace_edit(fix.edit, "utf-16")
  await("clean file", function() return #messages() == 0 end)

  put_cursor("relu(x")
  seen.hover = ask("hover").contents.value
  put_cursor("lu(x")
  seen.completions = vim.tbl_map(function(item) return item.label end, ask("completion").items)
  put_cursor("relu(\\zsx")
  seen.signature = ask("signatureHelp").signatures[1].label
  seen.references = #ask("references", { context = { includeDeclaration = true } })
  vim.lsp.util.apply_workspace_edit(ask("rename", { newName = "input" }), "utf-16")
  vim.lsp.util.apply_text_edits(ask("formatting", { options = { tabSize = 4 } }), vim.api.nvim_get_current_buf(), "utf-16")
  seen.text = text()
  seen.symbol = ask("documentSymbol")[1].name
  seen.tokens = #ask("semanticTokens/full").data / 5
  put_cursor("permuted")
  seen.definition = ask("definition").uri

  vim.cmd("write")
  await("verdict", function() return #messages() > 0 end)
  seen.verdict = messages()[1]
  seen.lens = ask("codeLens")[1].command.title
end

local ok, failure = pcall(session)
seen.failure = not ok and failure or nil
vim.fn.writefile({ vim.fn.json_encode(seen) }, "seen.json")
vim.cmd("qall!")
