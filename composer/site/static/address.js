// Keeps a form's choices in the address, so that a link leads to the same view.
function followAddress(form, names, show) {
  function read() {
    for (const [name, value] of new URLSearchParams(location.hash.slice(1))) {
      if (names.includes(name) && [...form.elements[name]].some((option) => option.value === value)) {
        form.elements[name].value = value;
      }
    }
    show();
  }
  form.addEventListener("change", () => {
    location.replace("#" + new URLSearchParams(names.map((name) => [name, form.elements[name].value])));
    show();
  });
  addEventListener("hashchange", read);
  read();
}
