// Numbers as people read them, whatever the browser's locale.

const GROUPED = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });

export function grouped(value) {
  return value === null ? "?" : GROUPED.format(value);
}

export function counted(count, noun) {
  return `${grouped(count)} ${noun}${Math.abs(count) === 1 ? "" : "s"}`;
}

export function signed(value, format = grouped) {
  return (value > 0 ? "+" : "") + format(value);
}

export function percent(part, whole = 100) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

export function seconds(value) {
  const small = value !== 0 && Math.abs(value) < 0.01;
  return small ? `${(value * 1000).toFixed(3)} ms` : `${value.toFixed(3)} s`;
}

/** Rounded, for an axis. */
export function shortBytes(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${Number((bytes / 1024 ** power).toFixed(1))} ${units[power]}`;
}

/** Addresses have up to 64 bits, so they come as text. */
export function address(base, offset) {
  return `0x${(BigInt(base) + BigInt(Math.floor(offset))).toString(16)}`;
}

export function sum(items, valueOf) {
  return items.reduce((total, item) => total + valueOf(item), 0);
}

export function largest(items, valueOf) {
  return items.reduce((most, item) => Math.max(most, valueOf(item)), 0);
}

export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
