// What the program wrote into the page: see src/report/html*.c for each part's shape.

export const data = JSON.parse(document.getElementById("data").textContent);

data.isPerf = Boolean(data.arms) || (data.profile?.unit ?? "bytes") !== "bytes";

const framesByLocation = new Array(data.locations.length);
const framesByStack = new Array(data.stacks.length);

function framesAt(location) {
  if (!framesByLocation[location]) {
    const [where, image, ...frames] = data.locations[location];
    const text = (id) => data.strings[id] ?? null;
    framesByLocation[location] = frames.map(([name, file, line, inlined]) => ({
      address: where,
      image: text(image),
      name: text(name),
      file: text(file),
      line,
      inlined: Boolean(inlined),
    }));
  }
  return framesByLocation[location];
}

/** Innermost first. */
export function framesOf(stack) {
  if (!framesByStack[stack]) {
    const frames = (framesByStack[stack] = []);
    for (const location of data.stacks[stack]) frames.push(...framesAt(location));
  }
  return framesByStack[stack];
}

export function frameName(frame) {
  return frame.name ?? frame.address ?? "?";
}

/** Splits a flat list of numbers into records with these keys. */
export function records(numbers, ...names) {
  const list = [];
  for (let at = 0; at < numbers.length; at += names.length) {
    const record = {};
    for (let i = 0; i < names.length; i++) record[names[i]] = numbers[at + i];
    list.push(record);
  }
  return list;
}
