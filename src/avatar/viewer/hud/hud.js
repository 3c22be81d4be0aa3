// Draws what channel.py sends, and sends it the keys.
import { element, paragraphs } from "./text.js";

const RETRY = 1000; // ms
const FORBIDDEN = 403;
const NAMES = { " ": "space", ArrowUp: "↑", ArrowDown: "↓", ArrowLeft: "←", ArrowRight: "→" };
const EDITING = /^([\d.,-]|Arrow.*|Backspace|Delete|Home|End|Tab)$/; // what a box for a number has a use for

const part = (name) => document.getElementById(`hud-${name}`);
const phone = matchMedia("(max-width: 36em)").matches;
let socket = null, keys = new Set(), tabbed = false;

function say(name, text, box = name) {
  [part(name).textContent, part(box).hidden] = [text, !text];
}

const DRAW = {
  title: (text) => (document.title = part("title").textContent = text),
  about: (text) => say("about", text),
  prompt: (text) => say("prompt", text, "banner"),
  status: (text) => say("status", text),
  engaged: (engaged) => part("status").classList.toggle("engaged", engaged),
  progress: (share) => Object.assign(part("progress"), { hidden: share === null, value: share ?? 0 }),
  directions(text) {
    part("directions").replaceChildren(...paragraphs(text));
    part("directions").hidden = !text;
  },
  legend(colours) {
    const dot = (colour) => Object.assign(element("i"), { style: `background: rgb(${colour})` });
    part("legend").replaceChildren(...Object.entries(colours).map(([words, rgb]) => element("div", dot(rgb), words)));
  },
  controls(controls) {
    keys = new Set(Object.values(controls).flat());
    const row = ([meaning, names]) => element("tr", element("th", names.join(" ")), element("td", meaning));
    part("controls").replaceChildren(...[...Object.entries(controls), ["show, hide this list", ["h"]]].map(row));
  },
  images(files) {
    const shelf = part("images"), cameras = Object.entries(files);
    if (shelf.children.length !== cameras.length) {
      shelf.replaceChildren(...cameras.map(() => element("figure", element("img"), element("figcaption"))));
    }
    cameras.forEach(([name, file], n) => {
      const [image, caption] = shelf.children[n].children;
      image.src = `data:image/jpeg;base64,${file}`;
      image.alt = caption.textContent = name.replaceAll("_", " ");
    });
  },
};

function connect() {
  const attempt = new WebSocket(`${location.origin.replace("http", "ws")}/hud`);
  attempt.onmessage = ({ data }) => {
    if (socket !== attempt) for (const name of ["prompt", "status", "directions"]) DRAW[name]("");
    [socket, document.getElementById("hud").hidden] = [attempt, false];
    for (const [name, value] of Object.entries(JSON.parse(data))) DRAW[name](value);
  };
  attempt.onclose = async () => {
    socket = null;
    DRAW.prompt("avatar has stopped, or cannot be reached.");
    // A server that was started again has a new pairing code, which its front page asks for.
    if ((await fetch("/hud.js").catch(() => null))?.status === FORBIDDEN) location.reload();
    else setTimeout(connect, RETRY);
  };
}

const isNumberBox = (control) => control.matches?.("input[inputmode]");

// A control keeps the focus after it was used, but only the keys that it needs.
function isForControl({ target, key }) {
  if (target.ariaExpanded === "true" || target.matches("[data-expanded]")) return true; // an open list
  if (isNumberBox(target)) return EDITING.test(key);
  if (target.matches("input[type=text]:not([aria-haspopup]), textarea")) return !target.disabled;
  return tabbed && target !== document.body && /^( |Enter|Arrow.*)$/.test(key);
}

function onKey(event) {
  tabbed ||= event.key === "Tab";
  if (event.ctrlKey || event.metaKey || event.altKey || isForControl(event)) return;
  const name = NAMES[event.key] ?? event.key.toLowerCase();
  if (name === "enter" && isNumberBox(event.target)) event.target.blur();
  // viser would fly its camera on these.
  if (/^(Key|Arrow)/.test(event.code)) event.stopPropagation();
  if (name === "h" && !event.repeat) toggleHelp();
  if (name !== "h" && !keys.has(name)) return;
  event.preventDefault();
  if (!part("help").open) event.target.blur();
  socket?.send(event.repeat ? `${name} repeating` : name);
}

function toggleHelp() {
  if (part("help").open) part("help").close();
  else part("help").showModal();
}

// On a phone viser's panel covers the picture, so it starts folded.
function foldPanel(_, watcher) {
  const handle = document.querySelector('.mantine-Paper-root [style*="cursor: pointer"][style*="height: 3.5em"]');
  if (!handle) return;
  watcher.disconnect();
  handle.click();
}

addEventListener("keydown", onKey, true);
addEventListener("pointerdown", () => (tabbed = false), true);
addEventListener("focusin", ({ target }) => isNumberBox(target) && socket?.send("typing"));
part("open").onclick = toggleHelp;
part("card").open = !phone;
if (phone) new MutationObserver(foldPanel).observe(document.body, { childList: true, subtree: true });
connect();
