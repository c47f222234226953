// How the backends agree with each other, what they ran on, and how they store each type.

function agreementGrid() {
  const cell = ({ agree, differ, unknown }) => [
    differ > 0 && badge("fail", `${grouped(differ)} differ`),
    differ === 0 && agree > 0 && badge("pass", `${grouped(agree)} agree`),
    differ > 0 && el("div", { class: "note" }, `${grouped(agree)} agree`),
    el(
      "div",
      { class: "note" },
      agree + differ + unknown === 0
        ? "no case in common"
        : unknown > 0 && `${grouped(unknown)} unknown`,
    ),
  ];
  const rows = digest.agreement.map((line, a) =>
    row([backendNames[a], ...line.map((pair, b) => (a === b ? "–" : cell(pair)))]),
  );
  return [
    el("h2", {}, "Agreement, in cases"),
    table("", ["backend", ...backendNames], rows),
    note(
      `Two backends agree on a case when both pass, or both match the reference, ${report.reference.name}. `,
      "They differ when only one does. Otherwise it is unknown: an output is missing or random, ",
      "or both differ from the reference.",
    ),
  ];
}

function deviceTable() {
  const draw = ({ name, spec, options = [], device, driver, emulates_gpu }) =>
    row([
      name,
      [spec, ...options.map((option) => option.join("="))].join(" "),
      device + (emulates_gpu ? ", a software device" : ""),
      driver,
    ]);
  return table("devices", ["backend", "spec", "device", "driver"], report.backends.map(draw));
}

function storageTable() {
  const types = [...new Set(report.backends.flatMap(({ storage }) => Object.keys(storage)))];
  const cell = (type, { storage }, index) => {
    if (digest.narrowed[index].includes(type))
      return badge("partial", `${storage[type]}, narrowed`);
    return storage[type] ?? el("span", { class: "note" }, type);
  };
  const draw = (type) =>
    row([type, ...report.backends.map((backend, index) => cell(type, backend, index))]);
  types.sort(new Intl.Collator("en", { numeric: true }).compare);
  return [
    types.length > 0 && table("", ["ONNX type", ...backendNames], types.map(draw)),
    note(
      types.length > 0
        ? "Every other type is stored as itself. Narrowed storage cannot hold every value of its type."
        : "Every type is stored as itself.",
    ),
  ];
}

function backendsView() {
  return [
    el("h1", {}, "Backends"),
    backendNames.length > 1 && agreementGrid(),
    el("h2", {}, "Devices"),
    deviceTable(),
    el("h2", {}, "Storage types"),
    storageTable(),
  ];
}
