
const form = document.getElementById("filter");
const rows = [...document.querySelectorAll("[data-kind]")];
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", () => {
  const words = form.querySelector("[type=search]").value.toLowerCase().split(/\s+/);
  const kinds = [...form.querySelectorAll(":checked")].map((box) => box.value);
  for (const row of rows) {
    const text = row.textContent.toLowerCase();
    row.hidden = !kinds.includes(row.dataset.kind) || !words.every((word) => text.includes(word));
  }
  form.querySelector("output").value = `${rows.filter((row) => !row.hidden).length} shown`;
});
