// Stream ids and labels come from outside, so they enter the page as text and never as markup.
export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

// Writing the same text again would make screen readers repeat it.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

export const labelText = (labels) => Object.values(labels).join(" & ") || "no label";
