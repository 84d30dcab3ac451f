// The address is the whole state of the page: #KEY, #event=3 or #event=3&KEY.
const { opening, addresses, scenes, shared } = JSON.parse(document.getElementById("data").textContent);
const $ = (selector) => document.querySelector(selector);
const [view, svg, panel, chooser] = ["#view", "#view svg", "#panel", "select"].map($);
const nodes = addresses.map((_, at) => $(`#n${at}`));
const { width, height } = svg.viewBox.baseVal;
let scene = scenes[opening];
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
    nodes[at].setAttribute("class", `node ${tone}`);
    nodes[at].setAttribute("href", addressIn(scene, addresses[at]));
    writeLines(nodes[at].querySelector(".caption"), lines);
  });
  const markOf = (id) => shared[shared[scene.edges][id]];
  for (const edge of svg.querySelectorAll("[data-edge]")) edge.classList.toggle("taken", markOf(edge.dataset.edge)[0]);
  for (const label of svg.querySelectorAll("[data-label]")) writeLines(label, markOf(label.dataset.label)[1]);
  $("#about").textContent = scene.about;
  chooser.selectedIndex = scenes.indexOf(scene);
  $("#earlier").disabled = scene === scenes[0];
  $("#later").disabled = scene === scenes.at(-1);
}

function show() {
  const parts = location.hash.slice(1).split("&");
  scene = scenes.find((each) => each.address && each.address === parts[0]) ?? scenes[opening];
  const asked = addresses.findIndex((each) => decoded(each.slice(1)) === decoded(parts.at(-1)));
  const [headline, subject, pieces] = shared[scene.panels[asked] ?? scene.panels.answer];
  mark();
  $("h1").innerHTML = headline;
  panel.innerHTML = pieces.map((at) => shared[at]).join("");
  if (asked >= 0 && !(asked in scene.panels)) {
    panel.insertAdjacentHTML("afterbegin", '<p class="remedy">The page has no room for this node\'s own reasons here.</p>');
  }
  for (const link of document.querySelectorAll("h1 a, #panel a:not(.scene)")) {
    link.setAttribute("href", addressIn(scene, link.getAttribute("href")));
  }
  panel.scrollTop = 0;
  $("#back").hidden = asked < 0;
  const current = nodes[asked < 0 ? subject : asked];
  for (const node of nodes) node.setAttribute("aria-current", node === current);
  if (!current) return;
  if (!$("#scenes").contains(document.activeElement)) current.focus({ preventScroll: true });
  bringIntoView(current);
}

// Only the picture is scrolled: the headline stays where it is.
function bringIntoView(node, always = false) {
  const [box, frame] = [node, view].map((each) => each.getBoundingClientRect());
  const isInside = box.left >= frame.left && box.right <= frame.right && box.top >= frame.top && box.bottom <= frame.bottom;
  if (isInside && !always) return;
  const down = box.top - frame.top - Math.max(8, (frame.height - box.height) / 2);
  view.scrollBy(box.left - frame.left - (frame.width - box.width) / 2, down);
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
  const asked = location.hash.split("&")[1];
  if (scenes[at]) location.hash = addressIn(scenes[at], asked && `#${asked}`);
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
  if (event.key === " " && nodes.includes(event.target)) {
    event.preventDefault();
    location.hash = event.target.getAttribute("href");
  }
};
window.onhashchange = show;

chooser.append(...scenes.map((each) => new Option(each.title)));
$("#scenes").hidden = scenes.length < 2;
$("#tools").hidden = false;
show();
zoom(Math.max(Math.min((0.99 * view.clientWidth) / width, 1), 0.75)); // any smaller, and the words cannot be read
const first = $("[aria-current=true]");
if (first) bringIntoView(first, true);
