const THEME = Object.fromEntries(
  ["ink", "muted", "line", "accent", "tint"].map((name) => [
    name,
    getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim(),
  ]),
);

/** Plotly reads tags in its texts. This keeps a user's text as it is. */
function plain(text) {
  return String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");
}

/** An axis in the style of the page. */
function axis(title, more = {}) {
  return {
    title: { text: title, standoff: 10 },
    gridcolor: THEME.line,
    zeroline: false,
    automargin: true,
    ...more,
  };
}

/** Draw or redraw a chart in the element with this id. The WebGL traces are not allowed. */
function draw(id, traces, layout) {
  const font = { family: getComputedStyle(document.body).fontFamily, size: 12, color: THEME.ink };
  const style = {
    font,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    hoverlabel: { bgcolor: "white", bordercolor: THEME.muted, font, align: "left" },
  };
  const config = { responsive: true, displayModeBar: false, showTips: false };
  return Plotly.react(id, traces, { ...style, ...layout }, config);
}
