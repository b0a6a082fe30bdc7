document.body.append('Grebe');
