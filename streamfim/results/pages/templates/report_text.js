// Spelling numbers and items.

const byId = (id) => document.getElementById(id);
const whole = new Intl.NumberFormat("en").format;
// A rule that ever fails must not round to 100%.
const percent = (share) => `${figure(100 * (share < 1 ? Math.min(share, 0.999) : share))}%`;
const names = (items, joint = ", ") => items.map((item) => DATA.items[item].name).join(joint);
const clipped = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);

function figure(value) {
  if (!Number.isFinite(value)) return value > 0 ? "∞" : "–";
  if (Math.abs(value) >= 100) return whole(Math.round(value));
  return value && Math.abs(value) < 1e-4 ? value.toExponential(1) : value.toPrecision(3);
}

function spelt(column, value) {
  if (value === null || column === "basket" || typeof value === "string") return String(value ?? "–");
  if (/(support|confidence)$/.test(column) && Number.isFinite(value)) return percent(value);
  return /(count|length)$/.test(column) ? whole(value) : figure(value);
}
