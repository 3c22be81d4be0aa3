// Pictures of words: the prompt before the eyes, and the robot's status. Sizes are in pixels.

const WIDTH = 1024, MARGIN = 28, LINE = 54, BAR = 16, CORNER = 26;
const FONT = "42px system-ui, sans-serif";
const PAPER = "#0e1117e6", INK = "#f2f5f9", FAINT = "#3a4454", BLUE = "#5aa9ff", GREEN = "#3ddc84", AMBER = "#ffc247";
const BUTTONS = ["B", "Y"];

export function promptSign(text, progress) {
  const hasBar = typeof progress === "number";
  const [pen, bottom] = card(text, hasBar ? BAR + MARGIN / 2 : 0);
  if (hasBar) {
    const length = WIDTH - 4 * MARGIN;
    box(pen, FAINT, 2 * MARGIN, bottom + MARGIN / 2, length, BAR);
    box(pen, BLUE, 2 * MARGIN, bottom + MARGIN / 2, length * Math.min(Math.max(progress, 0), 1), BAR);
  }
  return pen.canvas;
}

// Its border is green while the robot follows. Each choice stands on the side of the hand that makes it.
export function statusSign(text, engaged, choices) {
  const [pen, bottom] = card(text, choices.length ? LINE + MARGIN / 2 : 0, engaged ? GREEN : AMBER);
  pen.fillStyle = BLUE;
  choices.forEach((choice, n) => {
    pen.fillText(`Hold ${BUTTONS[n]}: ${choice}`, WIDTH * (n ? 0.27 : 0.73), bottom + (MARGIN + LINE) / 2);
  });
  return pen.canvas;
}

// A card with the text wrapped and centred, and `spare` height under it. Also gives where the text ends.
function card(text, spare, border) {
  const pen = new OffscreenCanvas(WIDTH, 1).getContext("2d");
  pen.font = FONT;
  const lines = text.split("\n").flatMap((line) => wrap(pen, line));
  const bottom = MARGIN + LINE * lines.length, height = (pen.canvas.height = bottom + spare + MARGIN);
  const edge = border ? 6 : 0;
  if (border) box(pen, border, 0, 0, WIDTH, height);
  box(pen, border ? PAPER.slice(0, 7) : PAPER, edge, edge, WIDTH - 2 * edge, height - 2 * edge);
  Object.assign(pen, { font: FONT, fillStyle: INK, textAlign: "center", textBaseline: "middle" });
  lines.forEach((line, n) => pen.fillText(line, WIDTH / 2, MARGIN + LINE * (n + 0.5), WIDTH - 2 * MARGIN));
  return [pen, bottom];
}

function wrap(pen, text) {
  const lines = [];
  for (const word of text.split(" ")) {
    const longer = `${lines.at(-1)} ${word}`;
    if (lines.length && pen.measureText(longer).width <= WIDTH - 2 * MARGIN) lines[lines.length - 1] = longer;
    else lines.push(word);
  }
  return lines;
}

function box(pen, colour, x, y, width, height) {
  pen.fillStyle = colour;
  pen.beginPath();
  pen.roundRect(x, y, width, height, CORNER);
  pen.fill();
}
