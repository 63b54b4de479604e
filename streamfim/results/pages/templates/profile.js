const MB = 2 ** 20;
const { budget, samples, steps } = DATA;
const TIMES = samples.map((sample) => sample.seconds);
const TIME_AXIS = () => axis("Seconds", { range: [0, DATA.seconds], showgrid: false });
const LEGEND = { orientation: "h", x: 0, y: -0.18, yanchor: "top", traceorder: "normal" };
const RESERVATION_COLORS = ["#e0a030", "#c9603c", "#9a6bb0", "#b8a45c"];

function overTime(name, bytesOf, style) {
  const y = samples.map((sample) => bytesOf(sample) / MB);
  return { name, x: TIMES, y, mode: "lines", hovertemplate: "%{y:,.1f} MB", ...style };
}

function area(name, color, bytesOf) {
  return overTime(name, bytesOf, { stackgroup: "parts", fillcolor: color, line: { width: 0, color } });
}

/** The floor is an allowance. Only as much of it is drawn as the process has taken up. */
function floorInUse(sample) {
  const reserved = Object.values(sample.reserved_bytes).reduce((sum, size) => sum + size, 0);
  const listed = budget.baseline_bytes + reserved + sample.held_bytes + sample.task_bytes;
  return Math.max(0, sample.resident_bytes - listed);
}

function drawMemory() {
  const reservations = Object.keys(budget.reserved_bytes).map((name, place) =>
    area(
      plain(name[0].toUpperCase() + name.slice(1)),
      RESERVATION_COLORS[place % RESERVATION_COLORS.length],
      (sample) => sample.reserved_bytes[name] ?? 0,
    ),
  );
  const traces = [
    area("Before the call", "#dfe4e9", () => budget.baseline_bytes),
    area("Floor", "#b6c1cc", floorInUse),
    ...reservations,
    area("Held records", "#4f93bd", (sample) => sample.held_bytes),
    area("Tasks", "#8fcbb0", (sample) => sample.task_bytes),
    overTime("Resident", (sample) => sample.resident_bytes, { line: { color: THEME.ink, width: 1.5 } }),
  ].filter((trace) => trace.y.some(Boolean));
  // A limit far above the peak would flatten the chart.
  const limit = budget.baseline_bytes + budget.limit_bytes;
  if (limit < 3 * DATA.peak_memory_bytes) {
    traces.push(overTime("Limit", () => limit, { line: { color: "#b3261e", width: 1.5, dash: "dash" } }));
  }
  const visible = steps.filter((step) => step.seconds > DATA.seconds / 200);
  draw("memory", traces, {
    xaxis: TIME_AXIS(),
    yaxis: axis("MB", { rangemode: "tozero" }),
    hovermode: "x unified",
    legend: { ...LEGEND, y: -0.12 },
    margin: { l: 8, r: 8, t: 24, b: 8 },
    shapes: visible.map(({ start_seconds: x }) => ({
      type: "line", x0: x, x1: x, yref: "paper", y0: 0, y1: 1,
      line: { color: THEME.muted, width: 1, dash: "dot" },
    })),
    annotations: visible
      .filter((step) => step.seconds / DATA.seconds > step.name.length / 200)
      .map((step) => ({
        text: plain(step.name), x: step.start_seconds + step.seconds / 2,
        yref: "paper", y: 1, yanchor: "bottom", showarrow: false,
      })),
  });
}

function drawLevels() {
  const counted = steps.filter((step) => step.level && step.candidates !== null);
  const levels = [...new Set(counted.map((step) => step.level))];
  document.getElementById("levels-card").hidden = !levels.length;
  const bars = (name, figure, color) => ({
    name, type: "bar", x: levels, marker: { color }, hovertemplate: "%{y:,}",
    y: levels.map((level) =>
      counted.reduce((sum, step) => sum + (step.level === level ? step[figure] : 0), 0),
    ),
    texttemplate: levels.length < 8 ? "%{y:,}" : "", textposition: "outside", cliponaxis: false,
  });
  const traces = [bars("Candidates", "candidates", "#b6c1cc"), bars("Frequent", "frequent", THEME.accent)];
  const range = [-0.3, Math.log10(Math.max(10, ...traces[0].y)) + 0.3];
  draw("levels", traces, {
    xaxis: axis("Level", { type: "category", showgrid: false }),
    yaxis: axis("Itemsets", { type: "log", range, exponentformat: "power" }),
    hovermode: "x unified",
    legend: LEGEND,
    margin: { l: 8, r: 8, t: 20, b: 8 },
  });
}

function drawDisk() {
  const traces = [
    overTime("Read", (sample) => sample.bytes_read, { line: { color: THEME.accent } }),
    overTime("Spilled", (sample) => sample.spilled_bytes, { line: { color: "#c9603c" } }),
  ];
  draw("disk", traces, {
    xaxis: TIME_AXIS(),
    yaxis: axis("MB", { rangemode: "nonnegative" }),
    hovermode: "x unified",
    legend: LEGEND,
  });
}

drawMemory();
drawLevels();
drawDisk();
