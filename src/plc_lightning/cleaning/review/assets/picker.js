const PICKER_MATCHES = 12;

// Asks for a class. The one typed in full comes first, then those that start so, then those that hold it.
function pickClass(onPick) {
  const [picker, search] = [byId("picker"), byId("search")];
  let matches = [];
  let place = 0;

  function pick(number) {
    picker.close();
    onPick(number);
  }

  function draw() {
    const option = (number, index) =>
      element("li", { className: index === place ? "current" : "", onclick: () => pick(number) }, data.classes[number]);
    const options = matches.map(option);
    byId("matches").replaceChildren(...(options.length ? options : [element("p", { className: "quiet" }, "No such class")]));
  }

  search.oninput = () => {
    const typed = search.value.trim();
    const lower = typed.toLowerCase();
    const ranks = data.classes.map((label) => {
      const name = label.trim().toLowerCase();
      return [label.trim() === typed, name === lower, name.startsWith(lower), name.includes(lower)].indexOf(true);
    });
    matches = [...ranks.keys()].filter((number) => ranks[number] >= 0);
    matches = matches.sort((a, b) => ranks[a] - ranks[b]).slice(0, PICKER_MATCHES);
    place = 0;
    draw();
  };
  search.onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (step === undefined || event.isComposing || !matches.length) return;
    event.preventDefault();
    event.stopPropagation();
    place = (place + step + matches.length) % matches.length;
    if (step) draw();
    else pick(matches[place]);
  };
  picker.onclick = (event) => event.target === picker && picker.close();
  picker.onclose = () => picker.open || byId("rows").focus();
  search.value = "";
  search.oninput();
  picker.showModal();
}
