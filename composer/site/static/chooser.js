const form = document.getElementById("chooser");
const answers = [...document.querySelectorAll("#answers > section")];
const kinds = ["source", "target", "learner"];

function answerTo(choice) {
  return answers.find((answer) => kinds.every((kind) => answer.dataset[kind] === choice[kind]));
}

followAddress(form, kinds, () => {
  const choice = Object.fromEntries(new FormData(form));
  const chosen = answerTo(choice);
  for (const answer of answers) answer.hidden = answer !== chosen;
  for (const input of form.querySelectorAll("input")) {
    input.parentElement.className = answerTo({ ...choice, [input.name]: input.value }).className;
  }
});

for (const button of document.querySelectorAll(".copyable button")) {
  button.addEventListener("click", async () => {
    const yaml = button.previousElementSibling;
    // Where the browser withholds the clipboard, the selection is ready for the keyboard.
    getSelection().selectAllChildren(yaml);
    try {
      await navigator.clipboard.writeText(yaml.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  });
}
