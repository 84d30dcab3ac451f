const nodes = [...document.querySelectorAll("[data-id]")];

function show(panel) {
  for (const each of document.querySelectorAll("aside section")) each.hidden = each !== panel;
  for (const node of nodes) node.setAttribute("aria-pressed", node.dataset.id === panel.dataset.node);
}

function showAnswer() {
  show(document.getElementById("answer"));
  document.querySelector('[aria-pressed="true"]')?.scrollIntoView({ block: "center", inline: "center" });
}

for (const node of nodes) {
  const choose = () => show(document.getElementById(`why-${node.dataset.id}`));
  node.addEventListener("click", choose);
  node.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    choose();
  });
}
document.getElementById("back").addEventListener("click", showAnswer);
showAnswer();
