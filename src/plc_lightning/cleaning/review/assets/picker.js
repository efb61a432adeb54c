// Asks for a class. The one typed in full comes first, then those that start so, then those that hold it.
// Nothing is chosen until something is typed or pointed at, and a new class takes a step more than a known one.
function pickClass(onPick) {
  const [picker, input, noun] = [byId("picker"), byId("typed"), hasTags ? "tag" : "class"];
  const classes = knownClasses();
  let [choices, place] = [[], -1];

  function pick(name) {
    picker.close();
    focusRows();
    onPick(name);
  }

  function point(at) {
    const options = byId("matches").children;
    options[place]?.removeAttribute("aria-selected");
    place = at;
    options[place]?.setAttribute("aria-selected", "true");
    options[place]?.scrollIntoView({ block: "nearest" });
    const isNew = place >= 0 && !classes.includes(choices[place]);
    fill("picker-hint", isNew ? `Enter adds this new ${noun}.` : "↑ ↓ to point, Enter to choose, Esc to cancel.");
  }

  input.oninput = () => {
    const typed = input.value.trim().normalize();
    const lower = typed.toLowerCase();
    const rankOf = (label) => {
      const name = label.trim().normalize();
      return [name === typed, name.toLowerCase() === lower, name.toLowerCase().startsWith(lower), name.toLowerCase().includes(lower)].indexOf(true);
    };
    const ranked = classes.map((name) => [rankOf(name), name]).filter(([rank]) => rank >= 0).sort(([a], [b]) => a - b);
    choices = ranked.map(([, name]) => name);
    const option = (name, text = name) => element("li", { role: "option", onclick: () => pick(name) }, text);
    const options = choices.map((name) => option(name));
    if (typed && !(ranked[0]?.[0] <= 1)) {
      choices.push(typed);
      options.push(Object.assign(option(typed, `New ${noun}: ${typed}`), { className: "new" }));
    }
    fill("matches", options);
    point(typed && ranked.length ? 0 : -1);
  };
  input.onkeydown = (event) => {
    if (!["ArrowDown", "ArrowUp", "Enter"].includes(event.key) || event.isComposing) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "ArrowDown") point((place + 1) % choices.length);
    else if (event.key === "ArrowUp") point((Math.max(place, 0) + choices.length - 1) % choices.length);
    else if (place >= 0 && !event.repeat) pick(choices[place]);
    else if (input.value.trim()) point(0);
  };
  Object.assign(input, { value: "", placeholder: `Type a ${noun}, or a new one` });
  picker.showModal();
  input.oninput();
}

for (const dialog of document.querySelectorAll("dialog")) {
  dialog.onclick = ({ target, clientX: x, clientY: y }) => {
    const box = dialog.getBoundingClientRect();
    if (target === dialog && (x < box.left || x > box.right || y < box.top || y > box.bottom)) dialog.close();
  };
  dialog.onclose = () => document.querySelector("dialog[open]") || focusRows();
}
