// Finds a point where the mouse would press this element and no other, or says why there is none.
function () {
	if (this.matches(":disabled")) return {problem: "is disabled", next: "read shows what the page still needs"};
	const lineage = node => node ? [node, ...lineage(node.assignedSlot ?? node.parentElement ?? node.parentNode?.host)] : [];
	const root = this.getRootNode(), targets = [this, ...this.labels ?? []];
	const shapes = element => {
		const contents = new Range();
		contents.selectNodeContents(element);
		return [...element.getClientRects(), ...contents.getClientRects()].filter(r => r.width && r.height).slice(0, 20);
	};
	let cover, onInner;
	for (const block of ["nearest", "center", "start", "end"]) {
		for (const target of targets) {
			(getComputedStyle(target).display === "contents" ? target.parentElement : target).scrollIntoView({block, inline: "nearest", behavior: "instant"});
			for (const r of shapes(target)) {
				const left = Math.max(r.left, 0), width = Math.min(r.right, innerWidth) - left;
				const top = Math.max(r.top, 0), height = Math.min(r.bottom, innerHeight) - top;
				if (width <= 0 || height <= 0) continue;
				for (const down of [.5, .15, .85]) for (const across of [.5, .15, .85]) {
					const point = {x: left + across * width, y: top + down * height, download: !!this.closest("a[download][href]")};
					const hit = root.elementFromPoint(point.x, point.y);
					// Text in a slot counts as its host's.
					const path = hit && hit === root.host && target.querySelector("slot") ? [target] : lineage(hit);
					const reached = path.findIndex(node => targets.includes(node));
					if (reached < 0) cover ??= hit;
					else if (!path.slice(0, reached).some(node => node.matches("a[href], button, input, select, textarea, [onclick], [role=button]"))) return point;
					else if (target === this) onInner ??= point;
				}
			}
		}
		// It is all one control, as a link around a button is.
		if (onInner && !cover) return onInner;
	}
	const own = lineage(this);
	if (!cover) return {problem: "is not visible", next: "to pick from a list, use type"};
	if (own.includes(cover)) return {problem: "is hidden, or takes no clicks", next: "take a screenshot to see why"};
	const layers = lineage(cover).filter(node => !own.includes(node));
	const layer = layers.findLast(node => getComputedStyle(node).position !== "static") ?? cover;
	const name = layer.localName + (layer.id ? "#" + layer.id : layer.classList.length ? "." + layer.classList[0] : "");
	return {
		problem: `is covered by ${name} ${JSON.stringify((layer.innerText ?? "").replace(/\s+/g, " ").trim().slice(0, 120))}`,
		next: "close or answer that first; read shows its controls",
	};
}
