const all = (selector, root = document) => [...root.querySelectorAll(selector)];

// Graphviz's tooltips are only its names for the nodes.
for (const title of all(".canvas title")) title.remove();

function setFit(card, fitted) {
  const canvas = card.querySelector(".canvas");
  card.querySelector(".fit").checked = fitted;
  canvas.classList.toggle("fitted", fitted);
  canvas.querySelector(".node")?.scrollIntoView({ block: "nearest", inline: "center" });
}

// A graph starts out fitted to its card, unless that would make its text too small to read.
function chooseFit(card) {
  setFit(card, card.querySelector("svg").width.baseVal.value < 2.2 * card.clientWidth);
}

function showTab(name) {
  for (const button of all("nav button")) button.setAttribute("aria-pressed", button.textContent === name);
  for (const section of all("section")) section.hidden = section.dataset.tab !== name;
  chooseFit(document.querySelector("section:not([hidden]) .graph"));
}

// Everything that comes from the same node as written.
function relatives(element) {
  const owner = element.closest("[class*='from-']");
  return owner ? all("." + [...owner.classList].find((name) => name.startsWith("from-"))) : [];
}

for (const button of all("nav button")) button.onclick = () => showTab(button.textContent);
for (const box of all(".fit")) box.onchange = () => setFit(box.closest(".graph"), box.checked);

document.onmouseover = ({ target }) => {
  for (const element of all(".lit")) element.classList.remove("lit");
  for (const element of relatives(target)) element.classList.add("lit");
};

document.onclick = ({ target }) => {
  const wanted = relatives(target).filter((element) => !element.matches(".buffer"));
  for (const pane of all(".canvas, .column").filter((pane) => !pane.contains(target))) {
    wanted.find((element) => pane.contains(element))?.scrollIntoView({ block: "center", inline: "center" });
  }
};

showTab(document.querySelector("section").dataset.tab);
chooseFit(document.querySelector(".graph"));
