// Erasing is for the preview as it stands, so the button waits while the ticks differ from it.

const form = document.querySelector("#forget");
form.onchange = () => {
  const boxes = [...form.querySelectorAll("[name=picked]")];
  form.elements.erase.disabled = boxes.some((box) => box.checked !== box.defaultChecked);
};
