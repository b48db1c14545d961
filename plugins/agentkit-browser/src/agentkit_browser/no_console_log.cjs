// The server appends each page's console to a file, and has no option not to. A page may log the
// password. This is loaded into the server with its first, blank, page and drops those writes.
const { promises } = require("node:fs");

const append = promises.appendFile;
promises.appendFile = async (file, ...rest) =>
  /console-[^/]*\.log$/.test(String(file)) ? undefined : append(file, ...rest);

exports.default = async () => {};
