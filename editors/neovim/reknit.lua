-- Starts `reknit lsp` for .rules, .graph and .cases files. Copy this file to ~/.config/nvim/plugin/.
--
--   vim.g.reknit_command = "/path/to/reknit"  -- if it is not on the PATH
--   vim.g.reknit_model = "model.pt2"          -- to see how often each rule fires there

local group = vim.api.nvim_create_augroup("reknit", {})
local client

local function start()
  local config = {
    name = "reknit",
    cmd = { vim.g.reknit_command or "reknit", "lsp" },
    root_dir = vim.fn.getcwd(),
    init_options = { model = vim.g.reknit_model or "" },
  }
  if vim.lsp.start then
    return vim.lsp.start(config)
  end
  -- Before Neovim 0.8.
  client = client or vim.lsp.start_client(config)
  vim.lsp.buf_attach_client(0, client)
  vim.bo.omnifunc = "v:lua.vim.lsp.omnifunc"
end

vim.api.nvim_create_autocmd({ "BufRead", "BufNewFile" }, {
  group = group,
  pattern = { "*.rules", "*.graph", "*.cases" },
  callback = function(event)
    -- udev has .rules files too.
    if not vim.api.nvim_buf_get_name(event.buf):find("/rules%.d/") then
      vim.bo[event.buf].filetype = "reknit"
    end
  end,
})

vim.api.nvim_create_autocmd("FileType", {
  group = group,
  pattern = "reknit",
  callback = function(event)
    vim.bo.commentstring = "# %s"
    vim.bo.expandtab, vim.bo.shiftwidth = true, 4
    start()
    if vim.g.reknit_model then
      vim.api.nvim_create_autocmd({ "BufWritePost", "CursorHold", "InsertLeave" }, {
        group = group,
        buffer = event.buf,
        callback = function()
          vim.lsp.codelens.refresh()
        end,
      })
    end
  end,
})
