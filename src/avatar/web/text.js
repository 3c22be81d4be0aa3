// Elements from plain text, which stays text.

export function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

// A paragraph for each line, or a heading if it ends in a colon. What stands between backticks is code.
export function paragraphs(text) {
  const words = (line) => line.split("`").map((part, n) => (n % 2 ? element("code", part) : part));
  return text.split("\n").map((line) => element(line.endsWith(":") ? "h2" : "p", ...words(line)));
}
