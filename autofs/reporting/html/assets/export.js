// The export command. The file stores no absolute path, since reports are shared: the page reads its own URL instead.

// Return the directory that contains this page, or null unless it is a local one with the run directory's name.
function findRunDirectory() {
  if (location.protocol !== "file:") return null;
  let segments;
  try {
    segments = location.pathname.split("/").slice(0, -1).map(decodeURIComponent);
  } catch {
    return null; // The path is not UTF-8.
  }
  if (segments.at(-1) !== run.directory_name) return null;
  const path = segments.join("/");
  return location.host ? `//${location.host}${path}` : path.replace(/^\/(?=[A-Za-z]:\/)/, "");
}

function quotePath(path) {
  if (/^[\w.:/-]+$/.test(path)) return path;
  const isWindows = navigator.userAgent.includes("Windows");
  return isWindows ? `"${path}"` : `'${path.replaceAll("'", `'"'"'`)}'`;
}

function createExportSection(point) {
  const directory = findRunDirectory();
  const path = quotePath(directory ?? run.relative_path);
  const code = createElement("code", `autofs export ${path} --point ${point.index} -o model.pkl`);
  const copyButton = createElement("button", "Copy");
  copyButton.onclick = () => {
    // The clipboard API is unavailable in sandboxed frames, such as MLflow's.
    getSelection().selectAllChildren(code);
    if (document.execCommand("copy")) setChildren(copyButton, "Copied");
  };
  return [
    createElement("h3", "Export"),
    createElement("div.command", code, copyButton),
    !directory && createNote("This copy of the report is outside its run directory, so the path is relative."),
  ];
}
