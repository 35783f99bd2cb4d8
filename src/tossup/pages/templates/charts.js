// Draws every .chart. Figures come in the light colours, which are traded for the page's own.
function drawCharts(within) {
  const style = getComputedStyle(document.documentElement);
  const themed = { "#1c2430": "--ink", "#e3e7ec": "--line", "#0072b2": "--accent" };
  const recolour = (key, value) =>
    key.endsWith("color") && Object.hasOwn(themed, value)
      ? style.getPropertyValue(themed[value]).trim()
      : value;
  for (const box of within.querySelectorAll(".chart")) {
    const figure = JSON.parse(box.dataset.figure, recolour);
    figure.layout.paper_bgcolor = figure.layout.plot_bgcolor = "transparent";
    Plotly.newPlot(box, figure);
  }
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => drawCharts(document));
