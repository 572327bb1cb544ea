const form = document.getElementById("compare");
const table = document.getElementById("comparison");
const sides = ["left", "right"];

function factsOf(algorithm, group) {
  const template = document.querySelector(`template[data-algorithm="${algorithm}"]`);
  const facts = template.content.querySelectorAll(`[data-group="${group}"]`);
  return new Map([...facts].map((fact) => [fact.dataset.name, fact]));
}

function addHeading(row, text, columns) {
  row.append(Object.assign(document.createElement("th"), { textContent: text, colSpan: columns }));
}

followAddress(form, sides, () => {
  table.replaceChildren();
  for (const group of ["class", "source", "target", "learner"]) {
    const body = Object.assign(table.createTBody(), { className: group });
    addHeading(body.insertRow(), group, 3);
    const pair = sides.map((side) => factsOf(form.elements[side].value, group));
    for (const name of new Set(pair.flatMap((facts) => [...facts.keys()]))) {
      const [left, right] = pair.map((facts) => facts.get(name));
      const differs = left?.dataset.value !== right?.dataset.value;
      if (!differs && form.elements.differences.checked) continue;
      const row = Object.assign(body.insertRow(), { className: differs ? "differs" : "same" });
      addHeading(row, name, 1);
      for (const fact of [left, right]) row.insertCell().append(fact?.cloneNode(true) ?? "–");
    }
    body.hidden = body.rows.length === 1;
  }
});
