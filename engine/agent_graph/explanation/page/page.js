// The address is the whole state of the page: #KEY, #event=3 or #event=3&KEY.
const { opening, addresses, scenes, shared } = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const [view, svg, panel, chooser] = ["#view", "#view svg", "#panel", "select"].map($);
const nodes = addresses.map((_, at) => $(`#n${at}`));
const { width, height } = svg.viewBox.baseVal;
let scene = scenes[opening];
let asked = -1; // the position of the node that was chosen, if one was
let scale = 1;

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function addressIn(each, nodeAddress = "#") {
  return "#" + [each.address, nodeAddress.slice(1)].filter(Boolean).join("&");
}

function writeLines(group, lines) {
  const texts = lines.map((line, at) => {
    const text = document.createElementNS(svg.namespaceURI, "text");
    text.setAttribute("y", 14 * at);
    text.textContent = line;
    return text;
  });
  group.replaceChildren(...texts);
}

function mark() {
  shared[scene.nodes].forEach((each, at) => {
    const [tone, lines] = shared[each];
    nodes[at].setAttribute("class", `node ${tone}${scene.changed.includes(at) ? " changed" : ""}`);
    nodes[at].setAttribute("href", addressIn(scene, addresses[at]));
    writeLines(nodes[at].querySelector(".caption"), lines);
  });
  const taken = new Set(shared[scene.taken]);
  for (const edge of svg.querySelectorAll("[data-edge]")) edge.classList.toggle("taken", taken.has(+edge.dataset.edge));
  for (const label of svg.querySelectorAll("[data-label]")) writeLines(label, shared[scene.labels][label.dataset.label]);
  $("#about").textContent = scene.about;
  $("#notice").hidden = scene.isExample;
  chooser.selectedIndex = scenes.indexOf(scene);
  $("#earlier").ariaDisabled = scene === scenes[0]; // a button that is really disabled loses the focus
  $("#later").ariaDisabled = scene === scenes.at(-1);
  $("#index [aria-current]")?.removeAttribute("aria-current");
  const entry = $(`#index a[href="${addressIn(scene)}"]`);
  entry?.setAttribute("aria-current", "step");
  if (entry) bringIntoView(entry, $("#index"));
}

function readAddress() {
  const parts = location.hash.slice(1).split("&").filter(Boolean);
  const named = scenes.find((each) => each.address === parts[0]);
  scene = named ?? scenes[opening];
  asked = addresses.findIndex((each) => decoded(each.slice(1)) === decoded(parts.at(-1)));
  const unknown = parts.slice(named ? 1 : 0, asked < 0 ? undefined : -1).map(decoded);
  $("#unknown").textContent = `This page has no "${unknown.join("&")}", so it shows what it has.`;
  $("#unknown").hidden = !unknown.length;
}

function writePanel() {
  const hasPanel = asked < 0 || asked in scene.panels;
  const [headline, subject, pieces] = hasPanel ? shared[scene.panels[asked] ?? scene.panels.answer] : ["", asked, []];
  $("h1").innerHTML = headline;
  panel.innerHTML = [...scene.preface, ...pieces].map((at) => shared[at]).join("");
  if (!hasPanel) {
    const [, caption] = shared[shared[scene.nodes][asked]];
    $("h1").textContent = `${nodes[asked].querySelector(".name").textContent} (${caption.join(" ")})`;
    panel.append(Object.assign(document.createElement("p"), { className: "remedy", textContent: shared[scene.gap] }));
  }
  for (const link of document.querySelectorAll(":is(h1, #panel) a:not(.scene)")) {
    link.setAttribute("href", addressIn(scene, link.getAttribute("href")));
  }
  for (const link of panel.querySelectorAll(".event a")) link.tabIndex = -1; // Tab goes straight to the remedy
  document.title = [$("#graph").textContent, scene.title, $("h1").textContent].filter(Boolean).join(": ");
  $("#back").hidden = asked < 0;
  return asked < 0 ? subject : asked;
}

// Where the reader was in a batch's tables, so that Back from an example returns there.
let place = null;

function notePlace() {
  const open = [...panel.querySelectorAll("details")].map((each) => each.open);
  place = { scene, asked, open, inPanel: panel.scrollTop, inWindow: scrollY };
}

function returnToPlace() {
  panel.querySelectorAll("details").forEach((each, at) => (each.open = place.open[at]));
  panel.scrollTop = place.inPanel;
  scrollTo(0, place.inWindow);
}

function show() {
  const wasExample = scene.isExample;
  if (!wasExample) notePlace();
  readAddress();
  mark();
  const current = nodes[writePanel()];
  for (const node of nodes) node.setAttribute("aria-current", node === current);
  makeTabStop(current ?? nodes[0]);
  panel.scrollTop = 0;
  scrollTo(0, 0); // on a narrow screen, the link that was followed may be far below the headline
  if (wasExample && scene === place?.scene && asked === place.asked) returnToPlace();
  if (!current) return;
  const mayTakeFocus = window === top || document.hasFocus(); // in a frame, it must not take it from a form
  if (mayTakeFocus && !document.activeElement.closest("#scenes, #index")) current.focus({ preventScroll: true });
  bringIntoView(current, view);
}

// The picture is one stop for Tab, and the arrow keys move within it.
function makeTabStop(stop) {
  for (const node of nodes) node.tabIndex = node === stop ? 0 : -1;
}

function neighbour(node, key) {
  const inReadingOrder = [...svg.querySelectorAll(".node")];
  const along = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (along) return inReadingOrder[inReadingOrder.indexOf(node) + along];
  const [down, from] = [{ ArrowUp: -1, ArrowDown: 1 }[key], node.getBoundingClientRect()];
  const distances = nodes.map((each) => {
    const to = each.getBoundingClientRect();
    const ahead = down * (to.top - from.top);
    return ahead > 20 * scale ? ahead + Math.abs(to.left + to.right - from.left - from.right) / 2 : Infinity;
  });
  const least = Math.min(...distances);
  return least < Infinity ? nodes[distances.indexOf(least)] : undefined;
}

// Only the `pane` is scrolled: the headline stays where it is.
function bringIntoView(element, pane, always = false) {
  const [box, frame] = [element, pane].map((each) => each.getBoundingClientRect());
  const isInside = box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom;
  if (isInside && !always) return;
  const down = box.top - frame.top - Math.max(8, (frame.height - box.height) / 2);
  pane.scrollBy(box.left - frame.left - (frame.width - box.width) / 2, down);
}

const fitting = () => Math.min(view.clientWidth / width, view.clientHeight / height, 1) * 0.99;

// The point (x, y) of the window keeps its place in the picture.
function zoom(to, x, y) {
  const [before, frame] = [svg, view].map((each) => each.getBoundingClientRect());
  [x, y] = [x ?? frame.left + frame.width / 2, y ?? frame.top + frame.height / 2];
  scale = Math.max(fitting() / 2, Math.min(to, 3));
  svg.setAttribute("width", width * scale);
  svg.setAttribute("height", height * scale);
  const after = svg.getBoundingClientRect();
  const ratio = after.width / before.width;
  view.scrollBy(after.left + (x - before.left) * ratio - x, after.top + (y - before.top) * ratio - y);
}

function goTo(at) {
  if (scenes[at]) location.hash = addressIn(scenes[at], addresses[asked]);
}

const backToTheAnswer = () => (location.hash = addressIn(scene));
let dragged = 0;

$("#back").onclick = backToTheAnswer;
$("#fit").onclick = () => zoom(fitting());
$("#in").onclick = () => zoom(scale * 1.3);
$("#out").onclick = () => zoom(scale / 1.3);
$("#earlier").onclick = () => goTo(chooser.selectedIndex - 1);
$("#later").onclick = () => goTo(chooser.selectedIndex + 1);
chooser.onchange = () => goTo(chooser.selectedIndex);
view.addEventListener("wheel", (event) => {
  if (!event.ctrlKey) return;
  event.preventDefault();
  zoom(scale * Math.exp(-event.deltaY / 300), event.clientX, event.clientY);
}, { passive: false });
view.onpointerdown = () => (dragged = 0);
view.ondragstart = () => false;
view.onpointermove = (event) => {
  if (event.pointerType !== "mouse" || event.buttons !== 1) return;
  dragged += Math.hypot(event.movementX, event.movementY);
  view.scrollBy(-event.movementX, -event.movementY);
};
view.onclick = (event) => !(event.detail && dragged > 5); // the end of a drag chooses no node
document.onkeydown = (event) => {
  if (event.key === "Escape") backToTheAnswer();
  if (!nodes.includes(event.target) || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === " ") {
    event.preventDefault();
    location.hash = event.target.getAttribute("href");
  } else if (event.key.startsWith("Arrow")) {
    event.preventDefault();
    const next = neighbour(event.target, event.key) ?? event.target;
    makeTabStop(next);
    next.focus({ preventScroll: true });
    bringIntoView(next, view);
  }
};
// A link to the place that is already shown changes no address, but must still bring it into view.
document.onclick = (event) => {
  if (event.target.closest("a")?.getAttribute("href") === location.hash && !event.defaultPrevented) show();
};
history.scrollRestoration = "manual"; // the browser would scroll before the panel is written
window.onhashchange = show;

chooser.append(...scenes.map((each) => new Option(each.title)));
$("#scenes").hidden = scenes.length < 2;
$("#tools").hidden = false;
show();
zoom(Math.max(Math.min((0.99 * view.clientWidth) / width, 1), 0.75)); // any smaller, and the words cannot be read
const first = $("[aria-current=true]");
if (first) bringIntoView(first, view, true);
