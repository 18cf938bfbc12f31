// On a phone or in a narrow column, a table that would scroll sideways becomes blocks, whose cells carry their headings.

const NARROW_COLUMN = 560;
const PHONE = matchMedia("(max-width: 700px), (max-height: 500px)");
const UPRIGHT_PHONE = matchMedia("(max-width: 700px)");

function fit(holder) {
  const prefersBlocks = UPRIGHT_PHONE.matches && holder.firstChild.classList.contains("stacked");
  const isNarrow = PHONE.matches || holder.clientWidth <= NARROW_COLUMN;
  const overflows = holder.scrollWidth > holder.clientWidth;
  if (prefersBlocks || (isNarrow && overflows)) holder.dataset.blocks = "";
}

const holders = () => document.querySelectorAll(".scroll");
export const fitTables = () => holders().forEach(fit);

let width = innerWidth;
addEventListener("resize", () => {
  if (innerWidth === width) return;  // a phone's address bar changes the height at every scroll
  width = innerWidth;
  for (const holder of holders()) delete holder.dataset.blocks;
  fitTables();
});
new MutationObserver(fitTables).observe(document.querySelector("main"), { childList: true, subtree: true });
